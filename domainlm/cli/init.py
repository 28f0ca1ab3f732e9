import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument

import domainlm
from domainlm.cli.options import Json
from domainlm.cli.output import print_json


def init(
    domain: Annotated[str, Argument(metavar="DOMAIN", help="A bundled recipe: finance, legal-8b, instruct, ...")],
    folder: Annotated[Path, Argument(metavar="[DIR]", help="Where to put the files.")] = Path(),
    json: Json = False,
) -> None:
    """Copy out a bundled recipe and what it uses, to edit."""
    written = domainlm.init(domain, folder)
    if json:
        print_json({"written": written})
    else:
        print(*written, f"\nNext: domainlm finetune {shlex.quote(str(written[0]))}", sep="\n")
