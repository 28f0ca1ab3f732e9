"""Times every command, and its Python and HTTP forms, on a small input and on one ten times as large.

    python benchmarks/commands.py [COMMAND...] [--text FOLDER]

Each figure is from a process with an empty cache. The text is cut from FOLDER, or drawn from the starter text's pairs
of words. This process loads no model itself, since a child's peak memory starts at its parent's.
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import chdir, contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from multiprocessing import get_context
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, Request, build_opener

import domainlm

ROOT = Path(__file__).resolve().parents[1]
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SCALES = (1, 10)
DOCUMENT = 4_000  # Characters.
TOKENS, CLIENTS = 8, 8
RECIPE = f"""\
model: {MODEL}
data: library-1.jsonl
replay: {{share: 0}}
held_out: {{tokens: 512}}
train: {{sequence_length: 256, tokens_per_step: 256}}
"""


@dataclass(frozen=True)
class Job:
    """In each form, `n` is the scale, and `out` a new path."""

    input: str
    arguments: str
    call: Callable[[int, str], object] | None = None
    route: str | None = None
    rows: str = ""
    """The file whose rows are posted to `route`."""
    body: Callable[[dict[str, str]], dict[str, Any]] = dict
    scales: tuple[int, ...] = SCALES


def read(name: str, n: int) -> list[dict[str, str]]:
    return [json.loads(line) for line in Path(f"{name}-{n}.jsonl").read_text().splitlines()]


def questions(name: str, n: int) -> list[str]:
    return [row["question"] for row in read(name, n)]


def chat(row: dict[str, str]) -> dict[str, Any]:
    return {"model": MODEL, "messages": [{"role": "user", "content": row["prompt"]}], "max_tokens": TOKENS}


def finetune(steps: int, out: str) -> object:
    return domainlm.finetune("recipe.yaml", out=out, overrides={"train.max_steps": steps})


BRIEF = {"max_tokens": TOKENS}
JOBS = {
    "init": Job("a recipe", "init legal {out}", lambda n, out: domainlm.init("legal", out), scales=(1,)),
    "cache": Job("", "cache", scales=(1,)),
    "corpus": Job(
        "400 kB",
        "corpus documents-{n}.jsonl --domain legal --out {out}",
        lambda n, out: domainlm.build_corpus([f"documents-{n}.jsonl"], out, domain="legal"),
    ),
    "finetune": Job("1 step", "finetune recipe.yaml --set train.max_steps={n} --out {out}", finetune),
    "bench": Job(
        "4 questions",
        f"bench exam-{{n}}.jsonl --model {MODEL} --out {{out}}",
        lambda n, out: domainlm.benchmark(f"exam-{n}.jsonl", MODEL, out=out),
    ),
    "forecast": Job(
        "3 runs",
        "forecast run-1 run-2 run-4 --out {out}.html",
        lambda n, out: domainlm.forecast(["run-1", "run-2", "run-4"], out=f"{out}.html"),
        scales=(1,),
    ),
    "export": Job(
        "a run, to GGUF",
        "export run-4 --out {out}.gguf",
        lambda n, out: domainlm.export("run-4", f"{out}.gguf"),
        scales=(1,),
    ),
    "generate": Job(
        "4 prompts",
        f"generate --input exam-{{n}}.jsonl --model {MODEL} --max-tokens {TOKENS}",
        lambda n, out: domainlm.generate(Path(f"exam-{n}.jsonl"), MODEL, **BRIEF),
        route="/v1/chat/completions",
        rows="exam",
        body=chat,
    ),
    "prompt": Job(
        "4 rows",
        f"prompt zero-shot --input exam-{{n}}.jsonl --model {MODEL} --max-tokens {TOKENS}",
        lambda n, out: domainlm.prompt("zero-shot", MODEL, rows=Path(f"exam-{n}.jsonl"), overrides=BRIEF),
    ),
    "classify": Job(
        "4 rows",
        f"classify exam-{{n}}.jsonl --column prompt --labels law,finance --model {MODEL}",
        lambda n, out: domainlm.classify(f"exam-{n}.jsonl", ["law", "finance"], MODEL, column="prompt"),
    ),
    "index": Job(
        "40 kB",
        "index library-{n}.jsonl --out {out}",
        lambda n, out: domainlm.build_index(f"library-{n}.jsonl", out),
    ),
    "search": Job(
        "10 questions, 40 kB",
        "search index-{n} --input searches-{n}.jsonl",
        lambda n, out: list(map(domainlm.Index(f"index-{n}").search, questions("searches", n))),
        route="/api/search",
        rows="searches",
    ),
    "ask": Job(
        "4 questions, 40 kB",
        "ask index-{n} --input asks-{n}.jsonl",
        lambda n, out: domainlm.Assistant(f"index-{n}").ask_many(questions("asks", n)),
        route="/api/ask",
        rows="asks",
        body=lambda row: row | {"quote_only": True},
    ),
    "ask-model": Job(
        "1 question, 40 kB",
        f"ask index-{{n}} --input answers-{{n}}.jsonl --model {MODEL} --set max_tokens={TOKENS}",
        lambda n, out: domainlm.Assistant(f"index-{n}", MODEL, overrides=BRIEF).ask_many(questions("answers", n)),
        route="/api/ask",
        rows="answers",
    ),
    "verify": Job("10 answers", "verify claims-{n}.jsonl", lambda n, out: domainlm.verify(f"claims-{n}.jsonl")),
}


def write_inputs(folder: Path | None) -> None:
    from corpus_data import read_texts

    draw, count = random.Random(0), 100 * max(SCALES)
    text = "\n\n".join(read_texts([str(folder or ROOT / "corpora/legal")]))
    if not folder:
        words, following = re.findall(r"\S+\s*", text), defaultdict(list)
        for word, after in pairwise([*words, words[0]]):
            following[word].append(after)
        text = "".join(word := draw.choice(following[word]) for _ in range(count * DOCUMENT // 5))
    if len(text) < count * DOCUMENT:
        raise SystemExit(f"{folder}: holds {len(text):,} characters of text, and {count * DOCUMENT:,} are needed.")
    documents = [text[n * DOCUMENT : (n + 1) * DOCUMENT] for n in range(count)]

    def phrase(document: str, length: int) -> list[str]:
        words = document.split()
        return words[(start := draw.randrange(len(words) - length)) : start + length]

    def claim(document: str) -> dict[str, str]:
        """A word is left out, so that the rules cannot settle it alone."""
        words = phrase(document, 20)
        return {"source": document, "answer": " ".join(words[:10] + words[11:])}

    def item(document: str) -> dict[str, Any]:
        question, choices = " ".join(phrase(document, 30)), [" ".join(phrase(document, size)) for size in range(2, 6)]
        return {"question": question, "prompt": question, "choices": choices, "answer": choices[0]}

    def asked(document: str) -> dict[str, str]:
        return {"question": f"what is said of {' '.join(phrase(document, 10)).lower()}?"}

    def as_row(document: str) -> dict[str, str]:
        return {"text": document}

    tables = {"documents": (as_row, 100), "library": (as_row, 10), "claims": (claim, 10), "exam": (item, 4)}
    for name, (row, size) in (tables | {"searches": (asked, 10), "asks": (asked, 4), "answers": (asked, 1)}).items():
        for n in SCALES:
            Path(f"{name}-{n}.jsonl").write_text("".join(f"{json.dumps(row(one))}\n" for one in documents[: size * n]))
    Path("recipe.yaml").write_text(RECIPE)


def write_indexes() -> None:
    for n in SCALES:
        JOBS["index"].call(n, f"index-{n}")


def write_runs() -> None:
    for steps in (1, 2, 4):
        finetune(steps, f"run-{steps}")


def apart(work: Callable[..., Any], *arguments: object) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(work, *arguments).result()


@cache
def prepare(work: Callable[[], None]) -> None:
    apart(work)


def afresh() -> str:
    """Empties the cache, and gives a path to write to."""
    os.environ["DOMAINLM_CACHE"] = tempfile.mkdtemp(dir=Path.cwd())
    return f"{os.environ['DOMAINLM_CACHE']}-out"


def timed(work: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def start(arguments: str, **streams: Any) -> subprocess.Popen[bytes]:
    return subprocess.Popen([sys.executable, "-m", "domainlm", *arguments.split(), "--json"], **streams)


def finish(process: subprocess.Popen[bytes]) -> tuple[int, float]:
    """Its exit status, and its peak memory in MB."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return process.returncode, usage.ru_maxrss * 1024 / 1e6


def by_command(job: Job, n: int) -> tuple[float, float]:
    started = time.perf_counter()
    with Path("errors.txt").open("wb") as errors:
        status, peak = finish(start(job.arguments.format(n=n, out=afresh()), stdout=subprocess.DEVNULL, stderr=errors))
    if status:
        raise SystemExit(Path("errors.txt").read_text())
    return time.perf_counter() - started, peak


def by_call(name: str) -> list[float]:
    """The first call pays for the imports, and is left out."""
    job = JOBS[name]
    return [timed(job.call, n, afresh()) for n in (1, *job.scales)][1:] if job.call else []


@contextmanager
def serving(n: int, figures: list[tuple[float, float]]) -> Iterator[str]:
    """The server's URL. Its time until it is ready, and its peak memory, are added to `figures`."""
    afresh()
    started = time.perf_counter()
    process = start(f"serve index-{n} --model {MODEL} --set max_tokens={TOKENS} --port 0", stdout=subprocess.PIPE)
    try:
        url, ready = json.loads(process.stdout.readline())["url"], time.perf_counter() - started
        yield url
    finally:
        process.terminate()
        peak = finish(process)[1]
    figures.append((ready, peak))


def by_request(job: Job, n: int, url: str) -> float:
    def post(row: dict[str, str]) -> None:
        request = Request(f"{url}{job.route}", json.dumps(job.body(row)).encode(), {"Content-Type": "application/json"})
        with build_opener(ProxyHandler({})).open(request) as response:
            response.read()

    rows = read(job.rows, n)
    with ThreadPoolExecutor(CLIENTS) as clients:
        return timed(lambda: list(clients.map(post, rows)))


def print_row(name: str, input: str, command: list[tuple[float, float]], calls: list[float], http: list[float]) -> None:
    def both(figures: list[float], form: str) -> str:
        return " / ".join(format(figure, form) for figure in figures)

    seconds, peaks = map(list, zip(*command, strict=True))
    start_up = both([seconds[0] - sum(calls[:1])], ".1f")
    cells = (
        f"`{name}`",
        input,
        start_up,
        both(seconds, ".1f"),
        both(calls, ".2f"),
        both(http, ".2f"),
        both(peaks, ",.0f"),
    )
    print("|", " | ".join(cells), "|", flush=True)


def measure(names: list[str]) -> None:
    print("| Command | Small input | Start-up | Command line | Python | HTTP | Peak MB |")
    print("| --- " * 7 + "|")
    served, requests = [], defaultdict(list)
    for n in SCALES if "serve" in names else ():
        prepare(write_indexes)
        with serving(n, served) as url:
            for name in (name for name in names if name in JOBS and JOBS[name].route):
                requests[name].append(by_request(JOBS[name], n, url))
    for name in (name for name in names if name in JOBS):
        job = JOBS[name]
        for needed, work in (("index-", write_indexes), ("run-", write_runs)):
            if needed in job.arguments:
                prepare(work)
        print_row(name, job.input, [by_command(job, n) for n in job.scales], apart(by_call, name), requests[name])
    if served:
        print_row("serve", "40 kB and the model", served, [], [])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    every = [*JOBS, "serve"]
    parser.add_argument("commands", nargs="*", metavar="COMMAND", help=f"{', '.join(every)}; HTTP forms need serve")
    parser.add_argument("--text", type=lambda path: Path(path).resolve(), metavar="FOLDER", help="4 MB or more")
    options = parser.parse_args()
    if unknown := set(options.commands) - set(every):
        parser.error(f"unknown command: {min(unknown)}")
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        apart(write_inputs, options.text)
        measure(options.commands or every)
