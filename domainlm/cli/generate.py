from typing import Annotated

from typer import Argument, Option

import domainlm
from domainlm.cli.model_options import (
    InputFile,
    ModelName,
    fail_if_all_failed,
    refuse_if_all_bad,
)
from domainlm.cli.options import Json, Overrides, settings_from
from domainlm.cli.output import print_json, printable
from domainlm.errors import InputError
from domainlm.types import Pick, Token


def generate(
    model: ModelName,
    text: Annotated[str | None, Argument(metavar="TEXT", help="The prompt. Or give many with --input.")] = None,
    input: InputFile = None,
    column: Annotated[str | None, Option(metavar="NAME", help="The column of prompts, if it is not 'prompt'.")] = None,
    system: Annotated[str | None, Option(metavar="TEXT", help="A system message.")] = None,
    raw: Annotated[bool, Option("--raw", help="Continue the text as it stands, with no chat template.")] = False,
    max_tokens: Annotated[int, Option(metavar="N", help="The most tokens in a reply.")] = 256,
    temperature: Annotated[float, Option(metavar="T", help="0 always takes the most likely token.")] = 0.0,
    top_p: Annotated[float, Option(metavar="P", help="Sample among the likeliest tokens that hold this share.")] = 1.0,
    stop: Annotated[list[str] | None, Option(metavar="TEXT", help="End the reply before this. May repeat.")] = None,
    seed: Annotated[int, Option(metavar="N", help="The same seed gives the same sample.")] = 0,
    top_tokens: Annotated[int, Option(metavar="N", help="Show each step's N most likely tokens.")] = 0,
    overrides: Overrides = None,
    json: Json = False,
) -> None:
    """Stream a model's reply to a text, or reply to many."""
    prompts = input if text is None else text
    if prompts is None or (input and text is not None):
        raise InputError("Give either a text or --input FILE. See --help.")
    streams = not (json or input)
    results = domainlm.generate(
        prompts,
        model,
        column=column,
        system=system,
        raw=raw,
        stop=stop or (),
        on_text=(lambda piece: print(printable(piece), end="", flush=True)) if streams else None,
        overrides=settings_from(overrides),
        max_tokens=max_tokens,
        temperature=temperature,
        top_p=top_p,
        seed=seed,
        top_tokens=top_tokens,
    )
    errors = [result.error for result in results]
    refuse_if_all_bad(errors)
    for number, result in enumerate(results, 1):
        if json:
            print_json(result)
        else:
            print("" if streams else f"=== Row {number}\n{printable(result.text or '')}")
            for pick in result.top_tokens:
                print(_describe(pick))
    fail_if_all_failed(errors)


def _describe(pick: Pick) -> str:
    def show(token: Token) -> str:
        return f"{token.text!r} {token.probability:.3f}"

    return f"{show(pick.token):<24} | {', '.join(map(show, pick.top))}"
