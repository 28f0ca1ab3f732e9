"""The scripts in examples/, on the starter data, with a tiny or a scripted language model."""

import re
import runpy
import sys
from pathlib import Path

import pytest

from tests.models.mock_server import server as server

ROOT = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """Stands for the repository's root, so that nothing is written in the real one."""
    folder = tmp_path_factory.mktemp("checkout")
    for name in ("corpora", "examples", "recipes"):
        (folder / name).symlink_to(ROOT / name)
    return folder


@pytest.fixture
def run(checkout, monkeypatch, capsys):
    def printed_by(script, *arguments):
        monkeypatch.chdir(checkout)
        monkeypatch.setattr(sys, "argv", [script, *map(str, arguments)])
        runpy.run_path(f"examples/{script}", run_name="__main__")
        return capsys.readouterr().out

    return printed_by


@pytest.mark.real_model
def test_legal_assistant(run):
    quoted, refused = run("legal_assistant.py").split("Can Globex")
    assert re.search(r"(?s)\(quoted\).*consent.*lease\.", quoted)
    assert "(not_found)" in refused
    assert len((ROOT / "examples/legal_assistant.py").read_text().splitlines()) < 20


@pytest.mark.real_model
def test_langchain_chain(run, server):
    assert run("langchain_chain.py", server.model) == "Hello.\n"
    assert re.search(r"(?s)From \S*lease\S*:.*£43,200", server.prompts()[0])


def test_clinical_note(run, server):
    server.says("Cough and fever for four days.", "Temperature 38.6.", "Mild pneumonia.", "Amoxicillin 900 mg.")
    assert "1 of 4 statements are flagged" in run("clinical_note.py", server.model)


def test_adapt_and_compare(run, tiny_model):
    printed = run("adapt_and_compare.py", tiny_model(max_position_embeddings=4096))
    before, after = map(float, re.search(r"legal_text: bits_per_byte (\S+) -> (\S+),", printed).groups())
    assert after < before
    assert "general_starter: accuracy" in printed


def test_new_domain(run, tiny_model):
    printed = run("new_domain.py", tiny_model(max_position_embeddings=4096))
    assert "held-out insurance text: -" in printed
    assert printed.count("on 6 questions") == 2
    assert "\nGrant: " in printed
