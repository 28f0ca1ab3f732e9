import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument

import domainlm
from domainlm.cli.options import Json
from domainlm.cli.output import print_fields, print_json


def init(
    domain: Annotated[str, Argument(metavar="DOMAIN", help="A bundled recipe: finance, legal-8b, instruct, ...")],
    folder: Annotated[Path, Argument(metavar="DIR", help="Where to put the files.")] = Path(),
    json: Json = False,
) -> None:
    """Copy out a bundled recipe and what it uses, to edit."""
    written = domainlm.init(domain, folder)
    if json:
        print_json({"written": written})
        return
    print(*written, "", sep="\n")
    has_prompts = any(path.parent == folder / "prompts" for path in written)
    print_fields(
        {
            "Prompts": "Give one that you edit by its path. A name means the bundled one." if has_prompts else None,
            "Next": f"domainlm finetune {shlex.quote(str(written[0]))}",
        }
    )
