from concurrent.futures import ThreadPoolExecutor
from threading import Semaphore

import pytest

from domainlm import load_model
from domainlm.models import batched_engine
from domainlm.models.sharing import SharedModel
from domainlm.types import Reply, Request
from tests.tiny import prose


@pytest.fixture
def load(tiny_model):
    return lambda name="llama": load_model(tiny_model(name), precision="float32", device="cpu")


class Gate:
    """Lets a model make only as many passes as a test allows, and notes how many tokens each read."""

    def __init__(self, model):
        self.passes, self.allow = [], (allowed := Semaphore(0)).release

        def wait(module, arguments, options):
            assert allowed.acquire(timeout=60)
            self.passes.append(options["input_ids"].shape[1])

        model.engine.model.register_forward_pre_hook(wait, with_kwargs=True)


@pytest.mark.parametrize("architecture", ["llama", "bloom"])
def test_threads_get_the_replies_that_each_would_alone(load, architecture, monkeypatch):
    monkeypatch.setattr(batched_engine, "MAX_ROWS", 6)
    model = load(architecture)
    requests = [Request(prose(n, 10 * (1 + n % 4)), 3 + n, temperature=n % 2, seed=n) for n in range(12)]
    shared = SharedModel(model)
    with ThreadPoolExecutor(6) as pool:
        streamed = pool.map(lambda request: Reply.join(shared.stream(request)), requests[:8])
        together = pool.map(shared.generate, [requests[8:10], requests[10:]])
    assert [*streamed, *(one for pair in together for one in pair)] == [model.generate([one])[0] for one in requests]


def test_a_late_request_joins_the_running_batch_and_a_closed_one_leaves_it(load):
    model = load()
    gate, shared = Gate(model), SharedModel(model)
    # Each wait lets one more pass go, so the model keeps pace with its readers.
    paced = shared.watched(lambda piece: piece.tokens or gate.allow())
    first, second = (paced.stream(Request(prompt, 400)) for prompt in ("The", "A court"))
    for pieces in (first, second, second, second):
        next(pieces)
    assert gate.passes[-1] == 2
    first.close()
    second.close()
    gate.allow(1_000)
    assert shared.generate([Request("The", 1)])[0].tokens == 1
    shared._batch._thread.shutdown()
    assert len(gate.passes) < 400


def test_a_failed_pass_reaches_its_callers_and_the_model_goes_on(load):
    model = load()
    shared = SharedModel(model)
    hook = model.engine.model.register_forward_pre_hook(lambda *arguments: [][0])
    with pytest.raises(IndexError):
        shared.generate([Request("The", 2)])
    hook.remove()
    assert [one.finish for one in shared.generate([Request("The", 2), Request(prose(0, 2_000))])] == [
        "length",
        "context",
    ]
