"""From rows and `--var` to a strategy's variables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from domainlm.errors import InputError, suggest
from domainlm.prompting.cases import Case, parse_choices
from domainlm.prompting.rows import columns_of
from domainlm.prompting.strategy import Strategy
from domainlm.readers.entries import Entry
from domainlm.readers.tables.columns import named


@dataclass(frozen=True)
class Binding:
    """Where each of a strategy's variables gets its value."""

    strategy: Strategy
    columns: Mapping[str, str]
    constants: Mapping[str, Any]

    def case(self, entry: Entry) -> Case:
        values = {}
        for name in self.strategy.variables:
            sources = (self.constants.get(name), self._get(entry, name), self.strategy.defaults.get(name))
            value = next((value for value in sources if value not in (None, "")), "")
            values[name] = value.strip() if isinstance(value, str) else value
            if name in self.strategy.required and values[name] == "":
                raise InputError(f"'{name}' is empty")
        choices = values.pop("choices", "")
        return Case(values, parse_choices(choices) if choices else ())

    def example(self, entry: Entry) -> Case:
        """A row with an `answer`, and perhaps the text of other steps, under their names."""
        try:
            steps = {step.name: str(text) for step in self.strategy.steps if (text := self._get(entry, step.name))}
            answer = self._get(entry, "answer")
            if answer is None and self.strategy.steps[-1].name not in steps:
                raise InputError("an example needs an 'answer'. If it is in another column, add --column answer=COLUMN")
            steps.pop("answer", None)
            case = replace(self.case(entry), answer="" if answer is None else str(answer), steps=steps)
            if not case.choices:
                return case
            if not (found := case.choice_for(case.answer)):
                raise InputError(f"the example's answer '{case.answer:.60}' is not one of its choices")
            return replace(case, answer=found[1].name)
        except InputError as error:
            raise entry.blame(error) from None

    def _get(self, entry: Entry, name: str) -> Any:
        value = entry.get(self.columns.get(name, name))
        return entry.get(name) if value is None else value


def bind(
    strategy: Strategy, entries: Sequence[Entry], columns: Mapping[str, str], constants: Mapping[str, Any]
) -> Binding:
    """Raises if a variable is unknown, or if no row has one that is needed."""
    for_examples = {"answer", *(step.name for step in strategy.steps)}
    if unknown := sorted((constants.keys() | columns.keys() - for_examples) - {*strategy.variables}):
        raise InputError(f"The strategy has no variable '{unknown[0]}'. {suggest(unknown[0], strategy.variables)}")
    present = columns_of(entries)
    needed = [name for name in strategy.variables if name in (*strategy.required, *columns) and name not in constants]
    missing = [name for name in needed if not named(present, columns.get(name, name))]
    if not (missing and entries):
        return Binding(strategy, columns, constants)
    name = missing[0]
    if not present:
        raise InputError(f"The strategy needs a value for '{name}'. Add --var {name}=TEXT, or --input FILE.")
    # A text file's lines, or a table's only column, can be meant for nothing else.
    if len(missing) == len(present) == 1 and name not in columns and not named(strategy.variables, present[0]):
        return Binding(strategy, {**columns, name: present[0]}, constants)
    advice = f"Add --column {name}=COLUMN, with one of: {', '.join(present[:40])}"
    raise entries[0].blame(InputError(f"no column is named '{columns.get(name, name)}'. {advice}"))
