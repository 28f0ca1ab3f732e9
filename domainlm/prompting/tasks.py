"""Running many tasks on one model.

A task is a generator that yields a request and is sent the result. So a chain, a retry or a shorter prompt is written
as plain sequential code, while the requests of all the tasks go to the model in batches.
"""

from collections.abc import Callable, Generator, Iterable, Sequence
from functools import partial
from itertools import islice
from typing import TypeVar

from domainlm.errors import Failure, InputError
from domainlm.progress import progress
from domainlm.types import Reply, Scores

Q = TypeVar("Q")
R = TypeVar("R")
T = TypeVar("T")
E = TypeVar("E")
Outcome = TypeVar("Outcome", Reply, Scores)

TASKS_AT_ONCE = 512


def run_tasks(
    ask: Callable[[Sequence[Q], Callable[[int, R], object]], object],
    tasks: Sequence[Generator[Q, R, T]],
    label: str,
) -> list[T | Failure]:
    """What each task returns, or the failure that it raises. `ask` is a model's `generate` or `score`."""
    results: dict[int, T | Failure] = {}
    waiting: dict[int, Q] = {}
    unstarted = iter(range(len(tasks)))
    with progress(label, len(tasks)) as advance:

        def resume(numbers: Sequence[int], index: int, result: R | None) -> None:
            number = numbers[index]
            try:
                waiting[number] = next(tasks[number]) if result is None else tasks[number].send(result)
                return
            except StopIteration as end:
                results[number] = end.value
            except Failure as failure:
                results[number] = failure.with_traceback(None)
            advance()

        while len(results) < len(tasks):
            for number in islice(unstarted, TASKS_AT_ONCE - len(waiting)):
                resume([number], 0, None)
            numbers, requests = list(waiting), list(waiting.values())
            waiting.clear()
            ask(requests, partial(resume, numbers))
    return [results[number] for number in range(len(tasks))]


def fit(request: Callable[[Sequence[E]], Q], examples: list[E]) -> Generator[Q, Outcome, Outcome]:
    """Ask, and while the context is too small, ask again with fewer examples. They are removed from `examples`."""
    while _overflows(outcome := (yield request(examples))) and examples:
        # A quarter at a time keeps the cost linear in the number of examples.
        del examples[len(examples) * 3 // 4 :]
    if failure := failure_in(outcome):
        raise failure
    return outcome


def failure_in(outcome: Reply | Scores) -> Failure | None:
    if outcome.error and _overflows(outcome):
        return InputError(f"{outcome.error}. Shorten the text, or use a model with a longer context")
    return Failure(outcome.error) if outcome.error else None


def _overflows(outcome: Reply | Scores) -> bool:
    return outcome.finish == "context" if isinstance(outcome, Reply) else bool(outcome.error)


def dropped(before: int, after: int) -> Iterable[str]:
    if after < before:
        yield f"{before - after} of {before} examples were dropped to fit the context"
