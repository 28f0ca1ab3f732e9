from typing import Annotated

from typer import Option

from domainlm.cli.options import Json
from domainlm.cli.output import print_fields, print_json
from domainlm.progress import size


def cache(clear: Annotated[bool, Option("--clear", help="Empty the cache.")] = False, json: Json = False) -> None:
    """Show or clear the cache.

    It holds corpora, tokens, replies, downloads and benchmark results. DOMAINLM_CACHE moves it.
    """
    import domainlm.cache

    if clear:
        domainlm.cache.clear()
    usage = domainlm.cache.usage()
    if json:
        print_json(usage)
    else:
        sizes = {kind.capitalize(): size(count) for kind, count in usage.bytes.items()}
        print_fields({**sizes, "Cache": f"{usage.path}, {size(sum(usage.bytes.values()))} in all"})
