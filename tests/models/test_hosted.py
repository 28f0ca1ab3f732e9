import json
import threading
import time

import pytest
from langsmith.utils import get_env_var, tracing_is_enabled

from domainlm import InputError, load_model
from domainlm.errors import Failure
from domainlm.models import hosted
from domainlm.types import Message, Options, Reply, Request
from tests.models.mock_server import Cut, Raw, Server, whole_prompt

SECRET = "provider-secret-0123456789"


def test_replies_keep_their_order_within_the_bound_on_concurrency(server):
    meeting, running, most = threading.Barrier(3), set(), []

    def respond(request):
        running.add(text := whole_prompt(request))
        meeting.wait(5)  # Passes only if three requests are open at once.
        most.append(len(running))
        running.remove(text)
        return text.upper()

    server.respond = respond
    replies = load_model(server.model, concurrency=3).generate([Request(text) for text in "abcdef"])
    assert [reply.text for reply in replies] == list("ABCDEF")
    assert max(most) == 3


def test_sampling_settings_reach_the_server(server):
    server.says(Cut("one two"))
    [reply] = load_model(server.model).generate([Request("x", 7, 0.5, 0.9, ("END",), seed=3)])
    sent = {key: server.requests[0][key] for key in ("model", "max_tokens", "temperature", "top_p", "stop", "seed")}
    assert sent == {"model": "mock", "max_tokens": 7, "temperature": 0.5, "top_p": 0.9, "stop": ["END"], "seed": 3}
    assert reply == Reply("one two", 2, "length", prompt_tokens=1)


def test_the_beginning_of_a_reply_ends_the_question(server):
    server.says("Issue: late notice")
    [reply] = load_model(server.model).generate([Request([Message("user", "Why?"), Message("assistant", "Issue:")])])
    assert (server.prompts(), reply.text) == (["Why?\n\nIssue:"], " late notice")


def test_a_stream_ends_at_a_stop_string_that_the_server_ignored(server):
    server.says("first part. END second part")
    model = load_model(server.model)
    whole = Reply.join(model.stream(Request("x")))
    assert whole == Reply("first part. END second part", 5, "stop", prompt_tokens=1)
    assert Reply.join(model.stream(Request("x", stop=(" END",)))).text == "first part."


def test_a_retry_waits_as_long_as_the_server_asks(server, monkeypatch):
    waits = []
    monkeypatch.setattr(time, "sleep", waits.append)
    server.says(Raw(429, headers={"Retry-After": "17"}), Raw(503), "At last.")
    assert load_model(server.model).generate([Request("x")])[0].text == "At last."
    assert waits[0] == pytest.approx(17, abs=1)
    assert len(server.requests) == 3


@pytest.mark.parametrize(
    "fault",
    [Raw(500), Raw(400), Raw(422), Raw(200, "<html>"), Raw(200, "{}"), Raw(200, '{"choices": []}'), Raw(200, "[]")],
)
def test_a_fault_fails_one_request_and_not_its_batch(server, fault):
    server.respond = lambda request: fault if whole_prompt(request) == "bad" else "Fine."
    bad, good = load_model(server.model, retries=0).generate([Request("bad"), Request("good")])
    assert (bad.finish, bad.text, good.text) == ("failed", "", "Fine.")
    assert bad.error.startswith("the request failed")


def test_a_stream_that_breaks_off_is_a_failure(server):
    event = {"choices": [{"delta": {"role": "assistant", "content": "The dose is 1"}}]}
    server.says(Raw(200, f"data: {json.dumps(event)}\n\n", {"Content-Type": "text/event-stream"}))
    assert Reply.join(load_model(server.model).stream(Request("x"))).finish == "failed"


def test_a_silent_server_times_out(server):
    released = threading.Event()
    server.respond = lambda request: released.wait(5) and "Too late."
    [reply] = load_model(server.model, timeout=0.05, retries=0).generate([Request("x")])
    released.set()
    assert "no reply within 0.05 seconds" in reply.error


def test_a_service_that_is_down_stops_the_batch(server):
    server.says(Raw(500))
    with pytest.raises(Failure, match="16 times in a row"):
        load_model(server.model, retries=0, concurrency=1).generate([Request(str(n)) for n in range(200)])
    assert len(server.requests) < 200


def test_a_server_that_has_stopped_is_named():
    with Server() as gone:
        model = load_model(gone.model, retries=0)
    with pytest.raises(Failure, match="cannot be reached"):
        model.generate([Request("x")])


def test_a_providers_credentials_never_go_to_a_url(server, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, SECRET)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Gateway-Key: {SECRET}\nauthorization: Bearer {SECRET}")
    load_model(server.model).generate([Request("x")])
    assert SECRET not in str(server.headers)
    monkeypatch.setenv("DOMAINLM_API_KEY", "for-this-url")
    load_model(server.model).generate([Request("x")])
    assert server.headers[1]["authorization"] == "Bearer for-this-url"


def test_a_provider_gets_its_own_key_and_a_refusal_does_not_show_it(server, monkeypatch, cli):
    monkeypatch.setenv("OPENAI_API_KEY", SECRET)
    monkeypatch.setenv("OPENAI_API_BASE", server.url)
    server.says(Raw(401, json.dumps({"error": {"message": f"Incorrect key: {SECRET}"}})))
    outcome = cli("generate", "Hello", "--model", "openai:mock")
    assert server.headers[0]["authorization"] == f"Bearer {SECRET}"
    assert "access was refused" in outcome.refusal()
    assert SECRET not in outcome.err


def test_tracing_stays_off_whatever_the_environment_says(server, monkeypatch, request):
    monkeypatch.setenv("LANGSMITH_TRACING", "true")
    monkeypatch.setenv("LANGSMITH_ENDPOINT", server.url)
    get_env_var.cache_clear()
    request.addfinalizer(get_env_var.cache_clear)
    seen, client = [], type(hosted.init_chat_model("openai:mock", api_key="none", base_url=server.url))
    payload = client._get_request_payload
    monkeypatch.setattr(
        client, "_get_request_payload", lambda *a, **k: seen.append(tracing_is_enabled()) or payload(*a, **k)
    )
    model = load_model(server.model)
    model.generate([Request("x")])
    list(model.stream(Request("x")))
    assert (tracing_is_enabled(), seen) == (True, [False, False])


def test_a_hosted_model_says_that_it_cannot_score(server):
    with pytest.raises(InputError, match="cannot score"):
        load_model(server.model).score([Options("a", ["b"])])


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("openai:", "name is missing"),
        ("openai:x@localhost:8000", "is not a URL"),
        ("openai:x@http://me:password@localhost/v1", "keep credentials"),
        ("anthropic:x@http://localhost/v1", "only openai: takes a URL"),
        ("nobody:x", "nobody"),
        ("openai:x", "OPENAI_API_KEY"),
    ],
)
def test_a_bad_name_is_refused(name, cause, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    with pytest.raises(InputError, match=cause) as refusal:
        load_model(name)
    assert "password" not in str(refusal.value)
