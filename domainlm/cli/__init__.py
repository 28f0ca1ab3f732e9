"""The command line: parse, call one public function, print.

Commands import what they call only when they run, so that `--help` answers at once.
"""

import atexit
import errno
import gc
import io
import logging
import os
import sys
from typing import Annotated, NoReturn

import typer

from domainlm.cli import (
    ask,
    bench,
    cache,
    classify,
    corpus,
    export,
    finetune,
    forecast,
    generate,
    index,
    init,
    prompt,
    search,
    serve,
    verify,
)
from domainlm.cli.output import as_typed
from domainlm.errors import Failure
from domainlm.progress import log, log_to_stderr

INTERRUPTED = 130

app = typer.Typer(
    help="Adapt a language model to finance, law or medicine, and measure whether it helped.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    init.init,
    corpus.corpus,
    finetune.finetune,
    bench.bench,
    forecast.forecast,
    export.export,
    generate.generate,
    prompt.prompt,
    classify.classify,
    index.index,
    search.search,
    ask.ask,
    verify.verify,
    serve.serve,
    cache.cache,
):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"domainlm {version('domainlm')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None: ...


def main(arguments: list[str] | None = None) -> NoReturn:
    # Importing torch and transformers makes a million objects that live to the end. Left alone, the collector would
    # spend a second or two going through them: again and again as they come, and twice more at exit.
    gc.set_threshold(*gc.get_threshold()[:2], 200)
    atexit.register(gc.freeze)
    for library in ("TRANSFORMERS", "HF_HUB"):
        os.environ.setdefault(f"{library}_VERBOSITY", "error")
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A narrow locale is no reason to lose a finished result.
    arguments = sys.argv[1:] if arguments is None else arguments

    def shorten(record: logging.LogRecord) -> bool:
        record.msg, record.args = as_typed(record.getMessage(), arguments), None
        return True

    def fail(message: str, status: int = 2) -> NoReturn:
        print(as_typed(" ".join(message.splitlines()), arguments), file=sys.stderr)
        sys.exit(status)

    log_to_stderr()
    log.handlers[0].addFilter(shorten)
    try:
        status = app(arguments or ["--help"], prog_name="domainlm", standalone_mode=False)
    except typer.TyperException as error:
        cause = error.format_message().rstrip(".")
        fail(cause if cause.endswith("?") else f"{cause}. See --help.")
    except Failure as error:
        fail(str(error), error.exit_status)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            where = f"{error.filename}: " if error.filename else ""
            fail(f"{where}{error.strerror}. Free some space, then run the same command to go on.")
        if error.filename is None:
            raise
        fail(f"{error.filename}: {error.strerror}. Check the path and its permissions.")
    if status == INTERRUPTED:
        log.info("Interrupted.")
    sys.exit(status)
