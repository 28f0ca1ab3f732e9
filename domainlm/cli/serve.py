from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import domainlm
from domainlm.cli.index_options import INDEX_HELP, Embedder, Rerank, Reranker, open_index
from domainlm.cli.model_options import OptionalModel, StrategyName
from domainlm.cli.options import Json, Overrides, settings_from
from domainlm.cli.output import print_json


def serve(
    index: Annotated[Path | None, Argument(metavar="INDEX", help=INDEX_HELP)] = None,
    model: OptionalModel = None,
    strategy: StrategyName = None,
    port: Annotated[int, Option(metavar="N", help="0 takes any that is free.")] = 8000,
    host: Annotated[str, Option(metavar="ADDRESS", help="Any but loopback needs DOMAINLM_TOKEN.")] = "127.0.0.1",
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="A name that clients reach the server by. May repeat.")
    ] = None,
    rerank: Rerank = False,
    reranker: Reranker = None,
    embedder: Embedder = None,
    overrides: Overrides = None,
    json: Json = False,
) -> None:
    """Serve a page for questions, and an OpenAI-compatible API."""

    def announce(url: str) -> None:
        if json:
            return print_json({"url": url})
        print(f"Ready at {url}{'' if index else '/v1'} (Ctrl+C stops it)", flush=True)

    domainlm.serve(
        index and open_index(index, rerank, reranker, embedder),
        model,
        host=host,
        port=port,
        on_ready=announce,
        strategy=strategy,
        overrides=settings_from(overrides),
        allowed_hosts=allow_host or (),
    )
