from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import domainlm
from domainlm.cli.model_options import (
    ExamplesFile,
    InputFile,
    OptionalModel,
    assignments,
    fail_if_all_failed,
    refuse_if_all_bad,
)
from domainlm.cli.options import Json, Overrides, settings_from
from domainlm.cli.output import print_json, print_wrapped, printable
from domainlm.errors import InputError

if TYPE_CHECKING:
    from domainlm.prompting.rehearsal import Preview
    from domainlm.prompting.results import Result


def prompt(
    strategy: Annotated[str | None, Argument(metavar="STRATEGY", help="A bundled name, or a YAML file.")] = None,
    model: OptionalModel = None,
    var: Annotated[list[str] | None, Option(metavar="NAME=VALUE", help="A variable's value. May repeat.")] = None,
    file: Annotated[list[str] | None, Option(metavar="NAME=PATH", help="A variable from a document.")] = None,
    input: InputFile = None,
    column: Annotated[list[str] | None, Option(metavar="NAME=COLUMN", help="A variable from another column.")] = None,
    examples: ExamplesFile = None,
    chain: Annotated[bool | None, Option("--chain/--single", help="A call for each step, or one for all.")] = None,
    max_tokens: Annotated[int | None, Option(metavar="N", min=1, help="The limit for each step.")] = None,
    show: Annotated[bool, Option("--show", help="Print the exact prompts, and run nothing.")] = False,
    overrides: Overrides = None,
    json: Json = False,
) -> None:
    """Run a prompting strategy, or list them."""
    from domainlm.prompting.running import show_prompts
    from domainlm.readers.whole import read_whole

    if strategy is None:
        if model or var or file or input:
            raise InputError("Name a strategy, such as zero-shot. 'domainlm prompt' alone lists them.")
        return _list(json)
    texts = {name: read_whole(Path(path)) for name, path in assignments("--file", file).items()}
    variables, columns = assignments("--var", var) | texts, assignments("--column", column)
    keys = settings_from(overrides, {"examples.file": examples, "chain": chain, "max_tokens": max_tokens})
    results: list[Preview] | list[Result]
    if show:
        results = show_prompts(strategy, model, variables, rows=input, columns=columns, overrides=keys)
        texts_shown = [_calls(preview) for preview in results]
    elif model:
        results = domainlm.prompt(strategy, model, variables, rows=input, columns=columns, overrides=keys)
        texts_shown = [_steps_and_answer(result) for result in results]
    else:
        raise InputError("Give --model MODEL to run the strategy, or --show to see its prompts.")
    errors = [result.error for result in results]
    refuse_if_all_bad(errors)
    for number, (result, text) in enumerate(zip(results, texts_shown, strict=True), 1):
        if json:
            print_json(result)
        else:
            print(f"=== Row {number}\n" * bool(input) + printable(text))
    fail_if_all_failed(errors)


def _list(json: bool) -> None:
    from domainlm.prompting.strategy import bundled_strategies

    listing = [
        {
            "name": name,
            "domain": s.domain,
            "description": s.description,
            "variables": s.variables,
            "required": s.required,
        }
        for name, s in sorted(bundled_strategies().items(), key=lambda item: item[1].domain)
    ]
    if json:
        return print_json({"strategies": listing})
    by_variables = defaultdict(list)
    for item in listing:
        optional = [f"[{name}]" for name in item["variables"] if name not in item["required"]]
        by_variables[" ".join([*item["required"], *optional])].append(item)
    for variables, items in sorted(by_variables.items(), key=lambda group: -len(group[1])):
        print(f"Variables: {variables}")
        for item in items:
            print_wrapped(str(item["description"]), 31, f"  {item['name']:<20}{item['domain']}")


def _calls(preview: "Preview") -> str:
    if len(preview.prompts) == 1:
        return preview.prompts[0]
    return "\n".join(f"--- Call {number}\n{text}" for number, text in enumerate(preview.prompts, 1))


def _steps_and_answer(result: "Result") -> str:
    if result.statements:
        return str(result.answer)
    steps = result.steps if result.error else [s for s in result.steps if s.name != "answer"]
    lines = [f"{step.name.capitalize()}: {step.text}" for step in steps]
    if result.votes:
        lines.append(f"Votes: {', '.join(f'{answer} ({count})' for answer, count in result.votes.items())}")
    if result.answer is not None:
        answer = f"{result.answer:,.12g}" if isinstance(result.answer, float) else result.answer
        if not (steps and steps[-1].text == answer):
            lines.append(f"{'Answer: ' if lines else ''}{answer} {result.scale or ''}".strip())
    return "\n\n".join(lines)
