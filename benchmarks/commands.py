"""Times every command, and its Python and HTTP forms, on a small input and on one ten times as large.

    python benchmarks/commands.py [COMMAND...] [--text FOLDER]

Each figure is from a process with an empty cache. The text is cut from FOLDER, or drawn from the starter text's pairs
of words. This process loads no model itself, since a child's peak memory starts at its parent's.
"""

import argparse
import gc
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
from typing import Any, NamedTuple
from urllib.request import ProxyHandler, Request, build_opener

import domainlm
import domainlm.cache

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
    call: Callable[[int, str], object]
    route: str | None = None
    rows: str = ""
    """The file whose rows are posted to `route`."""
    body: Callable[[dict[str, str]], dict[str, Any]] = dict
    scales: tuple[int, ...] = SCALES
    cached: int = 0
    """The files that it finds in the cache, at a scale of 1."""


class Cost(NamedTuple):
    seconds: float
    peak: float
    """In MB."""


def read(name: str, n: int) -> list[dict[str, str]]:
    return [json.loads(line) for line in Path(f"{name}-{n}.jsonl").read_text().splitlines()]


def questions(name: str, n: int) -> list[str]:
    return [row["question"] for row in read(name, n)]


def chat(row: dict[str, str]) -> dict[str, Any]:
    return {"model": MODEL, "messages": [{"role": "user", "content": row["prompt"]}], "max_tokens": TOKENS}


def finetune(steps: int, out: str, model: str = MODEL) -> object:
    return domainlm.finetune("recipe.yaml", model=model, out=out, overrides={"train.max_steps": steps})


BRIEF = {"max_tokens": TOKENS}
JOBS = {
    "init": Job("a recipe", "init legal {out}", lambda n, out: domainlm.init("legal", out), scales=(1,)),
    "cache": Job("1,000 files", "cache", lambda n, out: domainlm.cache.usage(), cached=1_000),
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
        "forecast runs-{n}/* --out {out}.html",
        lambda n, out: domainlm.forecast(list(Path(f"runs-{n}").iterdir()), out=f"{out}.html"),
    ),
    "export": Job(
        "3 layers, to GGUF",
        "export adapted-{n} --out {out}.gguf",
        lambda n, out: domainlm.export(f"adapted-{n}", f"{out}.gguf"),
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
        "10 questions, 40 kB",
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
    "serve": Job(
        "40 kB and the model",
        f"serve index-{{n}} --model {MODEL} --set max_tokens={TOKENS} --port 0",
        lambda n, out: domainlm.create_app(f"index-{n}", MODEL, overrides=BRIEF),
    ),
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
    draw.shuffle(documents)  # A text opens with short lines, which would make the small input easier than the large.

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
    for name, (row, size) in (tables | {"searches": (asked, 10), "asks": (asked, 10), "answers": (asked, 1)}).items():
        for n in SCALES:
            Path(f"{name}-{n}.jsonl").write_text("".join(f"{json.dumps(row(one))}\n" for one in documents[: size * n]))
    Path("recipe.yaml").write_text(RECIPE)


def write_indexes() -> None:
    for n in SCALES:
        JOBS["index"].call(n, f"index-{n}")


def write_runs() -> None:
    """A forecast reads only manifests, so each is written ten times over, as if it came from ten seeds."""
    for steps in (1, 2, 4):
        finetune(steps, f"run-{steps}")
        manifest = json.loads(Path(f"run-{steps}/manifest.json").read_text())
        for n in SCALES:
            for seed in range(n):
                manifest["identity"]["train.seed"] = seed
                (run := Path(f"runs-{n}/{steps}-{seed}")).mkdir(parents=True)
                (run / "manifest.json").write_text(json.dumps(manifest))


def write_adapted() -> None:
    """A run on the model's first 3 layers, and one on all 30."""
    from transformers import AutoModelForCausalLM, AutoTokenizer, logging

    logging.set_verbosity_error()
    for n in SCALES:
        AutoModelForCausalLM.from_pretrained(MODEL, num_hidden_layers=3 * n).save_pretrained(f"base-{n}")
        AutoTokenizer.from_pretrained(MODEL).save_pretrained(f"base-{n}")
        finetune(1, f"adapted-{n}", f"base-{n}")


def apart(work: Callable[..., Any], *arguments: object) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(work, *arguments).result()


@cache
def prepare(work: Callable[[], None]) -> None:
    apart(work)


def afresh(job: Job, n: int) -> str:
    """Starts a new cache, and gives a path to write to."""
    os.environ["DOMAINLM_CACHE"] = tempfile.mkdtemp(dir=Path.cwd())
    for number in range(job.cached * n):
        (domainlm.cache.folder("results") / str(number)).write_text("{}")
    return f"{os.environ['DOMAINLM_CACHE']}-out"


def timed(work: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def peak_of(process: int) -> float:
    """The most that a running process has held since this was last asked, in MB."""
    peak = int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[1])
    Path(f"/proc/{process}/clear_refs").write_text("5")
    return peak * 1024 / 1e6


def command(job: Job, n: int) -> list[str]:
    words = job.arguments.format(n=n, out=afresh(job, n)).split()
    arguments = (str(path) for word in words for path in (Path().glob(word) if "*" in word else [word]))
    return [sys.executable, "-m", "domainlm", *arguments, "--json"]


def by_command(job: Job, n: int) -> Cost:
    arguments = command(job, n)
    with Path("errors.txt").open("wb") as errors:
        started, process = time.perf_counter(), subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise SystemExit(Path("errors.txt").read_text())
    return Cost(time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e6)


def by_call(name: str) -> list[Cost]:
    """The first call is made twice, as it pays for the imports."""
    job, costs = JOBS[name], []
    for n in (1, *job.scales):
        gc.collect()
        peak_of(os.getpid())
        costs.append(Cost(timed(job.call, n, afresh(job, n)), peak_of(os.getpid())))
    return costs


@contextmanager
def serving(n: int) -> Iterator[tuple[str, int, Cost]]:
    """The server's URL and process, and what it took to be ready."""
    arguments, started = command(JOBS["serve"], n), time.perf_counter()
    with subprocess.Popen(arguments, stdout=subprocess.PIPE) as process:
        try:
            url = json.loads(process.stdout.readline())["url"]
            yield url, process.pid, Cost(time.perf_counter() - started, peak_of(process.pid))
        finally:
            process.terminate()


def by_request(job: Job, n: int, url: str, server: int) -> Cost:
    def post(row: dict[str, str]) -> None:
        request = Request(f"{url}{job.route}", json.dumps(job.body(row)).encode(), {"Content-Type": "application/json"})
        with build_opener(ProxyHandler({})).open(request) as response:
            response.read()

    rows = read(job.rows, n)
    with ThreadPoolExecutor(CLIENTS) as clients:
        return Cost(timed(lambda: list(clients.map(post, rows))), peak_of(server))


def print_row(name: str, input: str, form: str, start_up: float, costs: list[Cost]) -> None:
    seconds = " / ".join(f"{cost.seconds:.2f}" for cost in costs)
    peaks = " / ".join(f"{cost.peak:,.0f}" for cost in costs)
    print(f"| {name} | {input} | {form} | {max(start_up, 0):.1f} | {seconds} | {peaks} |", flush=True)


def measure(names: list[str]) -> None:
    print("| Command | Small input | Form | Start-up | Seconds | Peak MB |")
    print("| --- " * 6 + "|")
    ready, requests = [], defaultdict(list)
    routed = [name for name in names if JOBS[name].route]
    for n in SCALES if routed or "serve" in names else ():
        prepare(write_indexes)
        with serving(n) as (url, server, cost):
            ready.append(cost)
            for name in routed:
                requests[name].append(by_request(JOBS[name], n, url, server))
    for name in names:
        job = JOBS[name]
        for needed, work in (("index-", write_indexes), ("runs-", write_runs), ("adapted-", write_adapted)):
            if needed in job.arguments:
                prepare(work)
        commands = ready if name == "serve" else [by_command(job, n) for n in job.scales]
        first, *calls = apart(by_call, name)
        print_row(f"`{name}`", job.input, "Command line", commands[0].seconds - calls[0].seconds, commands)
        print_row("", "", "Python", first.seconds - calls[0].seconds, calls)
        if job.route:
            print_row("", "", "HTTP", ready[0].seconds, requests[name])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("commands", nargs="*", metavar="COMMAND", help=", ".join(JOBS))
    parser.add_argument("--text", type=lambda path: Path(path).resolve(), metavar="FOLDER", help="4 MB or more")
    options = parser.parse_args()
    if unknown := set(options.commands) - set(JOBS):
        parser.error(f"unknown command: {min(unknown)}")
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        os.environ["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"
        apart(write_inputs, options.text)
        measure(options.commands or list(JOBS))
