"""The hosted path against a real OpenAI-compatible server: llama.cpp's, on loopback, with a tiny model."""

import pytest

from domainlm import classify, export, load_model
from domainlm.models.chat import as_plain_text
from domainlm.prompting import first_tokens, labelling
from domainlm.types import Message, Reply, Request
from tests import llama_cpp
from tests.tiny import prose

pytestmark = llama_cpp.needed


@pytest.fixture(scope="module")
def served(tiny_model, tmp_path_factory):
    model = export(tiny_model(), tmp_path_factory.mktemp("served") / "tiny.gguf", dtype="f32")
    with llama_cpp.serve(model.out) as server:
        yield load_model(f"openai:tiny@{server.url}/v1")


@pytest.fixture(scope="module")
def legible(tiny_model):
    """Requests to which the random model's reply is valid text, with the local model's replies."""
    requests = [Request([Message("user", prose(seed, 10))], max_tokens=2, top_tokens=3) for seed in range(40)]
    replies = load_model(tiny_model(), precision="float32").generate(requests)
    return [pair for pair in zip(requests, replies, strict=True) if pair[1].text.replace(" ", "").isalpha()][:3]


def test_the_server_replies_as_the_local_model_does(served, legible):
    requests, expected = zip(*legible, strict=True)
    for replies in (served.generate(requests), [Reply.join(served.stream(request)) for request in requests]):
        for reply, local in zip(replies, expected, strict=True):
            assert (reply.text, reply.tokens, reply.finish) == (local.text, 2, "length")
            assert reply.picks[0].token.probability == pytest.approx(local.picks[0].token.probability, rel=0.05)


def test_the_servers_refusal_of_a_long_prompt_is_understood(served):
    [reply] = served.generate([Request(prose(1, 2000))])
    assert (reply.finish, reply.text) == ("context", "")


def test_a_model_that_writes_no_json_has_its_labels_scored_by_their_first_tokens(served, tiny_model, monkeypatch):
    monkeypatch.setattr(labelling, "REPLY_TOKENS", 2)
    monkeypatch.setattr(first_tokens, "TOP_TOKENS", 100)
    labels, texts = list("bdfjkqxz"), [prose(seed, 10) for seed in range(12)]
    rows = classify(texts, labels, served, overrides={"prior": "none"}).rows
    # The server tells no probabilities for a reply that is half a character, as a random model's often is.
    scored = [row for row in rows if row.label]
    prompts = [as_plain_text(labelling.Question(labels).messages(row.text, ())) + '{"label": "' for row in scored]
    replies = load_model(tiny_model(), precision="float32").generate([Request(p, 1, top_tokens=100) for p in prompts])
    assert scored
    for row, reply in zip(scored, replies, strict=True):
        masses = {label: sum(t.probability for t in reply.picks[0].top if t.text.lower() == label) for label in labels}
        assert row.label == max(labels, key=masses.get)
