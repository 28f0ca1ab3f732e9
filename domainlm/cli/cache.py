from typing import Annotated

from typer import Option

from domainlm.cli.options import Json
from domainlm.cli.output import print_json, print_table
from domainlm.progress import size


def cache(clear: Annotated[bool, Option("--clear", help="Empty the cache.")] = False, json: Json = False) -> None:
    """Show or clear the cache of corpora, tokens, replies, downloads and benchmark results."""
    import domainlm.cache

    if clear:
        domainlm.cache.clear()
    usage = domainlm.cache.usage()
    if json:
        print_json(usage)
    else:
        print_table([str(usage.path), ""], [[f"  {kind}", size(count)] for kind, count in usage.bytes.items()])
