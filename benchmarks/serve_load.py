"""`domainlm serve` under load, against the same work done by Python calls in this process.

python benchmarks/serve_load.py INDEX [INDEX...]
python benchmarks/serve_load.py INDEX --model HuggingFaceTB/SmolLM2-135M-Instruct
"""

import argparse
import json
import statistics
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import httpx2

from domainlm import Assistant, Index, load_model
from domainlm.types import Message, Request

CLIENTS = 32
SUBJECTS = ("governing law", "assignment", "termination", "liability", "confidentiality", "payment", "insurance")


def questions(index, count):
    pairs = zip(cycle(index.documents()), cycle(SUBJECTS))
    return [f"What does {Path(id).stem} say about {subject}?" for (id, _), subject in islice(pairs, count)]


@contextmanager
def served(*arguments):
    command = [sys.executable, "-m", "domainlm", "serve", *map(str, arguments), "--port", "0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            url = json.loads(process.stdout.readline())["url"]
            limits = httpx2.Limits(max_keepalive_connections=2 * CLIENTS)
            with httpx2.Client(base_url=url, timeout=600, limits=limits, trust_env=False) as client:
                yield client
        finally:
            process.terminate()


def timed(call, *arguments):
    started = time.perf_counter()
    return call(*arguments), time.perf_counter() - started


def spread(seconds):
    median, high = statistics.median(seconds), sorted(seconds)[int(0.95 * len(seconds))]
    return f"median {1e3 * median:,.1f} ms, 95th percentile {1e3 * high:,.1f} ms, most {1e3 * max(seconds):,.1f} ms"


def under_load(name, client, call, inputs, expected, python_seconds):
    """Every input through `CLIENTS` threads, while one more asks for the health check ten times a second."""
    health, done = [], threading.Event()

    def poll():
        while not done.wait(0.1):
            health.append(timed(lambda: client.get("/health").raise_for_status())[1])

    with ThreadPoolExecutor(1) as pool, ThreadPoolExecutor(CLIENTS) as clients:
        polling = pool.submit(poll)
        try:
            results, seconds = timed(lambda: list(clients.map(partial(timed, call), inputs)))
        finally:
            done.set()
        polling.result()
    same = sum(result == one for (result, _), one in zip(results, expected, strict=True))
    # In bfloat16 a batch's rounding can tip a token, so a reply that differs is a fault only if it is another's.
    swapped = sum(result in expected for result, _ in results) - same
    print(f"{name}, {CLIENTS} clients: {seconds:.2f} s for {len(inputs)}, against {python_seconds:.2f} s in Python")
    print(f"  {same} equal Python's, {swapped} another's; {spread([one for _, one in results])}")
    print(f"  health: {spread(health)}")


def ask(client, question):
    return client.post("/api/ask", json={"question": question}).raise_for_status().json()["answer"]


def without_model(folder):
    index = Index(folder)
    asked, assistant = questions(index, 4 * CLIENTS), Assistant(index)
    print(f"{folder}: {index.stored.record.documents} documents, {index.stored.record.passages:,} passages")
    with served(folder) as client:
        calls = {
            "search": (index.search, lambda one: client.post("/api/search", json={"question": one}).json()["passages"]),
            "ask": (assistant.ask, partial(ask, client)),
        }
        for name, ways in calls.items():
            # In blocks, since each side's idle threads spin for a while after its call. The first pass warms caches.
            local, remote = ([timed(way, one)[1] for one in asked[:CLIENTS] * 2][CLIENTS:] for way in ways)
            print(f"{name}, one client: HTTP {spread(remote)}; Python {spread(local)}")
        answers, seconds = timed(assistant.ask_many, asked)
        under_load("ask", client, partial(ask, client), asked, [one.answer for one in answers], seconds)


def with_model(folder, name, tokens):
    model, index = load_model(name), Index(folder)
    asked = questions(index, CLIENTS)
    requests = [Request([Message("user", question)], tokens) for question in asked]
    with served(folder, "--model", name, "--set", f"max_tokens={tokens}") as client:

        def chat(question, max_tokens=tokens):
            body = {"model": name, "messages": [{"role": "user", "content": question}], "max_tokens": max_tokens}
            return client.stream("POST", "/v1/chat/completions", json=body | {"stream": True})

        def streamed(question):
            with chat(question) as response:
                chunks = [json.loads(line[6:]) for line in response.iter_lines() if line.startswith("data: {")]
            return "".join(chunk["choices"][0]["delta"]["content"] for chunk in chunks)

        def leave(question):
            with chat(question, 4_096) as response:
                next(response.iter_lines())

        local = [timed(model.generate, [request])[1] for request in requests[:4]][1:]
        remote = [timed(streamed, question)[1] for question in asked[:4]][1:]
        print(f"chat, one client: HTTP {spread(remote)}; Python {spread(local)}")
        replies, seconds = timed(model.generate, requests)
        under_load("chat", client, streamed, asked, [one.text for one in replies], seconds)

        assistant = Assistant(index, model, overrides={"max_tokens": tokens})
        assistant.ask(asked[0]), ask(client, asked[0])
        answers, seconds = timed(assistant.ask_many, asked)
        under_load("ask with the model", client, partial(ask, client), asked, [one.answer for one in answers], seconds)

        with ThreadPoolExecutor(CLIENTS) as clients:
            list(clients.map(leave, asked))
        print(f"chat, just after {CLIENTS} clients left long replies: {1e3 * timed(streamed, asked[1])[1]:,.1f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("indexes", nargs="+")
    parser.add_argument("--model")
    parser.add_argument("--max-tokens", type=int, default=32)
    options = parser.parse_args()
    for folder in options.indexes:
        with_model(folder, options.model, options.max_tokens) if options.model else without_model(folder)
