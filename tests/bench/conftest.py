import json
from pathlib import Path

import pytest

from tests.adaptation.conftest import recipe as recipe
from tests.models.mock_server import server as server
from tests.retrieval.conftest import embedder as embedder
from tests.retrieval.conftest import index_of as index_of


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    """No test reaches a public source."""
    monkeypatch.setattr("domainlm.bench.downloads.is_offline_mode", lambda: True)


@pytest.fixture
def save(tmp_path):
    """A function from a path and text, bytes, rows or any other JSON to the file."""

    def write(name, content):
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        if name.endswith(".jsonl"):
            content = "".join(json.dumps(row) + "\n" for row in content)
        elif not isinstance(content, str | bytes):
            content = json.dumps(content)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def samples():
    return lambda out: [json.loads(line) for line in Path(out, "samples.jsonl").read_text().splitlines()]
