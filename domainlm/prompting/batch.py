"""A strategy over rows: their cases, the examples for each, and the samples that vote."""

from collections.abc import Generator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from domainlm.errors import Failure, InputError
from domainlm.progress import log
from domainlm.prompting.answers import bare
from domainlm.prompting.binding import Binding, bind
from domainlm.prompting.cases import Case
from domainlm.prompting.reasoning import Reasoning
from domainlm.prompting.results import Result, read_result, vote
from domainlm.prompting.rows import read_entries
from domainlm.prompting.selection import select
from domainlm.prompting.strategy import Strategy, Vote
from domainlm.prompting.tasks import run_tasks
from domainlm.readers.entries import Entry
from domainlm.types import Model, Reply, Request

# When the model explains the examples, this many times as many are chosen, because it gets some wrong.
SPARE_EXAMPLES = 2


class Batch:
    def __init__(
        self, strategy: Strategy, entries: Sequence[Entry], columns: Mapping[str, str], constants: Mapping[str, Any]
    ) -> None:
        self.strategy, self.entries = strategy, entries
        self._binding = bind(strategy, entries, columns, constants)
        self._pool: dict[int, Case] = dict(enumerate(_read_examples(strategy, columns)))
        cases = {}
        for row, entry in enumerate(entries):
            try:
                cases[row] = self._binding.case(entry)
            except InputError as error:
                if len(entries) == 1:
                    raise entry.blame(error) from None
        wanted = strategy.examples
        if wanted.explain:
            wanted = wanted.model_copy(update={"count": SPARE_EXAMPLES * wanted.count})
        pool = [(example.text, example.answer) for example in self._pool.values()]
        chosen = select(wanted, pool, [case.text for case in cases.values()], strategy.seed)
        self._chosen = dict(zip(cases, chosen, strict=True))

    def run(self, model: Model) -> list[Result]:
        self._explain(model)
        count = self.strategy.vote.samples
        tasks = [self.sample(row, number) for row in range(len(self.entries)) for number in range(count)]
        samples = [_as_result(outcome) for outcome in run_tasks(model.generate, tasks, "Prompting")]
        results = [vote(samples[row * count : (row + 1) * count]) for row in range(len(self.entries))]
        return [
            replace(result, error=result.error and entry.blame(result.error))
            for entry, result in zip(self.entries, results, strict=True)
        ]

    def sample(self, row: int, number: int) -> Generator[Request, Reply, Reasoning]:
        case = self._binding.case(self.entries[row])
        examples = [self._pool[n] for n in self._chosen[row] if n in self._pool][: self.strategy.examples.count]
        if self.strategy.vote.shuffle:
            case = case.shuffled((self.strategy.seed, number))
        return (yield from Reasoning(self.strategy, case, [_with_choices(e, case) for e in examples], number).run())

    def unexplained(self) -> list[int]:
        """The examples in use whose steps the model is to write."""
        chosen = sorted({n for places in self._chosen.values() for n in places})
        return [n for n in chosen if not self._pool[n].steps] if self.strategy.examples.explain else []

    def _explain(self, model: Model) -> None:
        if not (places := self.unexplained()):
            return
        greedy = self.strategy.model_copy(update={"vote": Vote()})
        outcomes = run_tasks(model.generate, [Reasoning(greedy, self._pool[n], []).run() for n in places], "Explaining")
        for n, outcome in zip(places, outcomes, strict=True):
            example, result = self._pool.pop(n), _as_result(outcome)
            if result.answer is not None and bare(str(result.answer)) == bare(example.answer):
                self._pool[n] = replace(example, steps={step.name: step.text for step in result.steps[:-1]})
        right = len(self._pool.keys() & places)
        log.info(
            f"The model reasoned its way to the answers of {right} of {len(places)} examples. Only those are used."
        )


def _read_examples(strategy: Strategy, columns: Mapping[str, str]) -> list[Case]:
    settings = strategy.examples
    if settings.file:
        entries = read_entries(Path(settings.file))
    else:
        entries = [Entry(f"examples.rows, row {n}", fields) for n, fields in enumerate(settings.rows, 1)]
    return [Binding(strategy, columns, {}).example(entry) for entry in entries]


def _with_choices(example: Case, case: Case) -> Case:
    """An example with no choices of its own takes those of the case, if its answer is among them."""
    if not example.choices and (found := case.choice_for(example.answer)):
        return replace(example, choices=case.choices, answer=found[1].name)
    return example


def _as_result(outcome: Reasoning | Failure) -> Result:
    return Result(None, error=outcome) if isinstance(outcome, Failure) else read_result(outcome)
