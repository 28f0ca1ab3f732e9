"""The OpenAI protocol, through OpenAI's own client."""

import math
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

from domainlm import load_model
from domainlm.types import Message, Request
from tests.server.stand_ins import INSURANCE, TRUE, Paced, chat, message, open_requests, send, until
from tests.tiny import prose


@pytest.fixture(scope="module")
def model(tiny_model):
    return load_model(tiny_model(), precision="float32", device="cpu")


def connect(client):
    return openai.OpenAI(base_url=str(client.base_url.join("/v1")), api_key="unused", max_retries=0)


def test_a_bare_model_replies_as_it_does_in_python(start, model):
    client = connect(start(model=model))
    assert [one.id for one in client.models.list()] == [client.models.retrieve(model.name).id] == [model.name]
    prompt = [Message("system", "The court"), Message("user", "held that")]
    [expected] = model.generate([Request(prompt, 12, temperature=0.8, top_p=0.9, seed=3, top_tokens=2)])
    request = {
        "model": model.name,
        "messages": [
            {"role": "developer", "content": "The court"},
            {"role": "user", "content": [{"type": "text", "text": "held that"}]},
        ],
        **{"max_completion_tokens": 12, "temperature": 0.8, "top_p": 0.9, "seed": 3},
    }
    whole = client.chat.completions.create(**request, logprobs=True, top_logprobs=2)
    [choice] = whole.choices
    assert (choice.message.content, choice.finish_reason) == (expected.text, "length")
    assert (whole.usage.prompt_tokens, whole.usage.completion_tokens) == (len(model.chat.encode(prompt)[0]), 12)
    assert [math.exp(one.logprob) for one in choice.logprobs.content] == pytest.approx(
        [pick.token.probability for pick in expected.picks], rel=1e-3
    )
    *chunks, last = client.chat.completions.create(**request, stream=True, stream_options={"include_usage": True})
    assert "".join(chunk.choices[0].delta.content for chunk in chunks) == expected.text
    assert (len(chunks), chunks[-1].choices[0].finish_reason, last.usage) == (13, "length", whole.usage)
    stopped = client.chat.completions.create(**request, stop=expected.text[5:8]).choices[0]
    assert (stopped.message.content, stopped.finish_reason) == (expected.text.split(expected.text[5:8])[0], "stop")


def test_32_streams_are_not_mixed_up(start, model):
    client = connect(start(model=model))
    texts = [prose(n, 10 + 10 * (n % 3)) for n in range(32)]

    def streamed(text):
        chunks = client.chat.completions.create(**chat(model.name, text, max_tokens=8), stream=True)
        return "".join(chunk.choices[0].delta.content for chunk in chunks)

    with ThreadPoolExecutor(32) as pool:
        replies = list(pool.map(streamed, texts))
    assert replies == [reply.text for reply in model.generate([Request(text, 8) for text in texts])]
    assert len(set(replies)) > 16


def test_the_assistant_cites_and_comes_first(start, library):
    client = connect(start(library, Paced()))
    assert [one.id for one in client.models.list()] == ["assistant", "paced"]
    whole = client.chat.completions.create(**chat("assistant", INSURANCE))
    assert whole.choices[0].message.content.startswith(f"{TRUE} [1]\n\n[1] zorblat-supply.md, ")
    assert whole.domainlm["citations"][0]["text"] == TRUE
    with client.chat.completions.stream(**chat("assistant", INSURANCE)) as stream:
        assert stream.get_final_completion().choices[0].message.content == whole.choices[0].message.content


def test_what_cannot_be_served_is_refused_before_any_stream(start, model):
    client = start(model=model)
    assert "Choose from" in message(client.post("/v1/chat/completions", json=chat("assistant")), 404)
    assert "no index" in message(client.post("/api/ask", json={"question": "fee"}), 404)
    for changes, says in [
        (chat(model.name, prose(0, 2_000)), "too many for a context of 512"),
        ({"max_tokens": 4_097}, "4096"),
        ({"n": 2}, "n: this server does not support it"),
        ({"tools": [{"type": "function"}]}, "tools"),
        ({"stop": [""]}, "stop"),
        ({"messages": [{"role": "assistant", "content": "Hello"}]}, "role 'user'"),
        ({"messages": [{"role": "user", "content": [{"type": "image_url"}]}]}, "messages.0.content"),
    ]:
        assert says in message(client.post("/v1/chat/completions", json=chat(model.name, stream=True) | changes), 400)
    neutral = chat(model.name, max_tokens=1, n=1, tools=[], stop=None, presence_penalty=0, user="someone")
    assert client.post("/v1/chat/completions", json=neutral).status_code == 200


@pytest.mark.parametrize("stream", [False, True])
def test_a_client_that_leaves_stops_its_reply(start, stream):
    client = start(model=(model := Paced()))
    connection = send(client, "/v1/chat/completions", chat("paced", stream=stream))
    until(lambda: model.calls)
    if stream:
        assert connection.getresponse().readline().startswith(b"data: ")
    connection.close()
    assert model.closed.wait(60)
    until(lambda: not open_requests(client))
