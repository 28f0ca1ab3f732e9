import json
import logging
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

from domainlm import create_app
from domainlm.server import jobs
from tests.models.mock_server import Raw, whole_prompt
from tests.retrieval.samples import DOCUMENTS
from tests.server.stand_ins import INSURANCE, TRUE, Paced, message, open_requests, send, until


def test_the_api_gives_what_the_commands_print(start, library, cli):
    client = start(library)
    for command, question, fields, flags in [
        ("ask", INSURANCE, {}, []),
        ("ask", "Can Globex assign the supply agreement?", {}, []),
        ("ask", "What is the fee?", {"documents": ["quimby"]}, ["--document", "quimby"]),
        ("search", INSURANCE, {"top": 3}, ["--top", 3]),
    ]:
        served = client.post(f"/api/{command}", json={"question": question, **fields}).json()
        assert served == cli(command, library.folder, question, *flags, "--json").json()


def test_progress_comes_before_the_checked_answer(start, library):
    client = start(library, Paced())
    stream = client.post("/api/ask/events", json={"question": INSURANCE}).text
    *stages, last = (json.loads(line.removeprefix("data: ")) for line in stream.splitlines() if line)
    assert [one["stage"] for one in stages] == ["searching", "writing", "checking"]
    assert (last["answer"]["status"], last["answer"]["answer"]) == ("answered", TRUE)
    assert client.post("/api/ask", json={"question": INSURANCE, "quote_only": True}).json()["status"] == "quoted"


def test_bad_requests_get_one_line_and_a_4xx(start, library):
    client, as_json = start(library), {"Content-Type": "application/json"}
    for body, says in [
        ({}, "question: Field required"),
        ({"question": " ?"}, "empty"),
        ({"question": "fee " * 3_000}, "at most 10000 characters"),
        ({"question": "fee \ud800"}, "question"),
        ({"question": "fee", "document": "Target.md"}, "document: Extra"),
        ({"question": "fee", "documents": ["Targte.md"]}, "Did you mean 'Target.md'?"),
        ({"question": "fee", "strategy": "irac"}, "this server has none"),
        (["fee"], "JSON object"),
    ]:
        assert says in message(client.post("/api/ask", content=json.dumps(body), headers=as_json), 400)
    assert "Content-Type" in message(client.post("/api/ask", data={"question": "fee"}), 400)
    assert message(client.post("/api/search", content="[" * 100_000, headers=as_json), 400)
    assert "top" in message(client.post("/api/search", json={"question": "fee", "top": 0}), 400)
    late = client.post("/api/ask/events", json={"question": "fee", "documents": ["none"]})
    assert "no document has such an id" in late.text.splitlines()[-2]
    for oversized in (b" " * 1_000_001, iter([b" " * 600_000] * 2)):
        assert client.post("/api/ask", content=oversized, headers=as_json).status_code == 413


def test_only_indexed_text_is_served_and_never_a_file(start, library, tmp_path):
    (own := tmp_path / "own.yaml").write_text("description: A strategy that the server was not given.\n")
    client = start(library, Paced())
    text = DOCUMENTS["Target.md"]
    assert client.post("/api/source", json={"document": "Target.md"}).json()["text"] == text
    window = client.post("/api/source", json={"document": "Target.md", "start": 2, "length": 6}).json()
    assert window == {"start": 2, "end": 8, "text": text[2:8], "pages": {}, "has_more": True}
    for body in ({"document": str(own)}, {"document": "Target.md", "source": str(own)}):
        assert "no such document" in message(client.post("/api/source", json=body), 404)
    assert "Unknown strategy" in message(client.post("/api/ask", json={"question": "fee", "strategy": str(own)}), 400)
    assert [client.get(path).status_code for path in ("/%2e%2e/app.py", "/docs", "/redoc")] == [404] * 3


def test_the_operator_s_strategy_is_the_default_among_those_that_fit(start, library, tmp_path):
    (own := tmp_path / "House.yaml").write_text("description: Ours.\n")
    offered = [one["name"] for one in start(library, Paced(), strategy=own).get("/api/about").json()["strategies"]]
    assert offered[0] == "house"
    assert "irac" in offered and "soap-note" not in offered


def test_openapi_describes_the_bodies(start, library):
    client = start(library)
    schemas = client.get("/openapi.json").json()["components"]["schemas"]
    answer = client.post("/api/ask", json={"question": INSURANCE}).json()
    assert schemas["Answered"]["properties"].keys() == answer.keys()
    assert schemas["Ask"]["required"] == ["question"]


def test_the_app_can_be_mounted_in_another(library):
    outer = FastAPI()
    outer.mount("/desk", create_app(library))
    client = TestClient(outer, base_url="http://localhost")
    assert client.get("/desk/main.js").status_code == 200
    assert client.post("/desk/api/ask", json={"question": INSURANCE}).json()["answer"] == TRUE


def test_a_rebuilt_index_is_picked_up(start, index_of):
    index = index_of({"terms": "The fee is ten."})
    client = start(index.folder)

    def best():
        return client.post("/api/search", json={"question": "fee"}).json()["passages"][0]["text"]

    assert best() == "The fee is ten."
    index_of({"terms": "The fee is twenty."})
    assert best() == "The fee is twenty."
    shutil.rmtree(index.folder)
    assert best() == best() == "The fee is twenty."
    index_of({"terms": "The fee is thirty.", "more": "A flood."})
    assert best() == "The fee is thirty."
    assert client.post("/api/documents", json={"words": "MO"}).json() == {"documents": ["more"], "total": 1}


def test_a_stopping_server_tells_those_who_wait(start, library):
    model = Paced(held=True)
    client = start(library, model, overrides={"concurrency": 1})
    first = send(client, "/api/ask", {"question": INSURANCE})
    until(lambda: model.calls)
    second = send(client, "/api/ask", {"question": INSURANCE})
    until(lambda: open_requests(client) == 2)
    client.app.state.jobs.stop()
    assert second.getresponse().status == 503
    model.may_go.set()
    first.close()


def test_32_clients_each_get_their_own_answer(start, library, server):
    server.respond = lambda request: next(line for line in whole_prompt(request).splitlines() if "$" in line)
    client = start(library, server.model)
    covers = {"Zorblat": "$250,000", "Quimby Foods": "$500,000", "Target": "$750,000"}
    asked = [
        (f"How much insurance must {party} carry{'?' * n}", covers[party]) for n, party in enumerate([*covers] * 11)
    ]
    with ThreadPoolExecutor(32) as pool:
        answers = pool.map(lambda one: client.post("/api/ask", json={"question": one[0]}).json(), asked)
    for (question, cover), answer in zip(asked, answers, strict=True):
        assert (answer["question"], answer["status"]) == (question, "answered")
        assert cover in answer["answer"] and cover in answer["citations"][0]["text"]


def test_a_full_queue_refuses_at_once_and_those_who_leave_make_room(start, library, monkeypatch):
    monkeypatch.setattr(jobs, "MAX_JOBS", 3)
    model = Paced(held=True)
    client = start(library, model, overrides={"concurrency": 1})
    first = send(client, "/api/ask", {"question": INSURANCE})
    until(lambda: model.calls == 1)
    waiting = [send(client, path, {"question": INSURANCE}) for path in ("/api/ask", "/api/ask/events")]
    until(lambda: open_requests(client) == 3)
    busy = client.post("/api/search", json={"question": "fee"})
    assert "busy" in message(busy, 503) and busy.headers["Retry-After"]
    for connection in waiting:
        connection.close()
    until(lambda: open_requests(client) == 1)
    model.may_go.set()
    assert json.load(first.getresponse())["status"] == "answered"
    assert model.calls == 1


@pytest.mark.parametrize(("fault", "status"), [(401, 502), (400, 200)])
def test_a_model_s_fault_is_not_the_client_s_and_is_not_logged(
    start, library, server, caplog, monkeypatch, fault, status
):
    monkeypatch.setattr(logging.getLogger("domainlm"), "propagate", True)
    server.respond = lambda request: Raw(fault, json.dumps({"error": {"message": INSURANCE}}))
    response = start(library, server.model).post("/api/ask", json={"question": INSURANCE})
    assert response.status_code == status and INSURANCE in response.text
    assert "Zorblat" not in caplog.text
