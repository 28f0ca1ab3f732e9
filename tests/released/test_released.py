"""What a release wrote opens whole, and its unfinished runs resume. `write.py` says how the archives were made."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

import pytest

import domainlm
from domainlm import assets
from domainlm.adaptation.provenance import trained_text
from domainlm.artifacts import read_manifest
from domainlm.train.checkpoints import read_steps
from tests.released.write import HOME, QUESTION, RECIPES

RELEASES = ["0.1.0", "0.2.0"]
RUNS = [("0.1.0", "pretrain"), *(("0.2.0", objective) for objective in RECIPES)]


@pytest.fixture
def expected(release, tmp_path, monkeypatch):
    """What the release read from its folders. They are in the working directory, as if it had written them there."""
    shutil.unpack_archive(Path(__file__).with_name(f"{release}.zip"), tmp_path)
    monkeypatch.chdir(tmp_path)
    found = json.loads(Path("expected.json").read_bytes())
    for path in [*tmp_path.rglob("manifest.json"), *tmp_path.rglob("adapter_config.json")]:
        path.write_text(path.read_text().replace(found["bundled"], str(assets.ROOT)).replace(str(HOME), str(tmp_path)))
    return found


def as_json(items):
    return json.loads(json.dumps([asdict(item) for item in items]))


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize("release", RELEASES)
def test_a_corpus_is_reused_with_all_its_documents(expected):
    before = contents("corpus")
    corpus = domainlm.build_corpus("documents", "corpus")
    assert as_json(corpus.documents()) == expected["documents"]
    assert (corpus.kept, sum(corpus.removed.values())) == (3, 1)
    assert contents("corpus") == before
    assert domainlm.plan("pretrain.yaml", data="corpus").steps == 6


@pytest.mark.parametrize("release", RELEASES)
def test_an_index_gives_the_same_passages_and_takes_in_more(expected):
    found = [passage | {"score": 0} for passage in as_json(domainlm.Index("index").search(QUESTION, 100))]
    assert "may not assign" in found[0]["text"]
    for passage in expected["passages"]:  # A later release may rank them otherwise.
        assert passage | {"score": 0} in found

    Path("documents/ferry.txt").write_text("The ferry leaves the harbour at noon.")
    assert domainlm.build_index("documents", "index").documents == 5
    assert domainlm.Index("index").search("When does the ferry leave?")[0].document == "ferry.txt"


@pytest.mark.parametrize("release", RELEASES)
def test_a_run_writes_the_same_text_and_can_be_exported_and_built_on(expected):
    run, exact = Path("finished/pretrain"), {"precision": "float32"}
    assert domainlm.generate(QUESTION, run, max_tokens=8, overrides=exact)[0].text == expected["reply"]
    assert {one["text"] for one in expected["documents"]} <= {document.text for document in trained_text(run)}
    assert Path(domainlm.export(run, "merged").out, "model.safetensors").exists()
    later = domainlm.finetune("pretrain.yaml", model=run, overrides={"train.max_steps": 1})
    adapted = read_manifest(run)["result"]["bits_per_byte"]["domain"]["adapted"]
    assert later.bits_per_byte["domain"]["base"] == pytest.approx(adapted, rel=1e-4)


@pytest.mark.parametrize(("release", "objective"), RUNS)
@pytest.mark.usefixtures("expected")
def test_an_unfinished_run_ends_as_the_release_ended_it(cli, objective):
    whole, stopped = Path("finished", objective), Path("unfinished", objective)
    before, result = contents(whole), read_manifest(whole)["result"]
    assert cli("finetune", f"{objective}.yaml", "--out", whole, "--json").json()["samples"] == result["samples"]
    assert contents(whole) == before

    outcome = cli("finetune", f"{objective}.yaml", "--out", stopped, "--json")
    assert "Resuming after step 2 of 6" in outcome.err
    for ours, theirs in zip(read_steps(stopped), read_steps(whole), strict=True):
        assert (ours.tokens, ours.learning_rate) == (theirs.tokens, theirs.learning_rate)
        assert ours.loss == pytest.approx(theirs.loss, abs=1e-3)
    for kind, bits in result["bits_per_byte"].items():
        assert outcome.json()["bits_per_byte"][kind] == pytest.approx(bits, rel=1e-3)


@pytest.mark.parametrize("release", ["0.2.0"])
@pytest.mark.usefixtures("expected")
def test_plain_dpo_stays_plain_until_it_is_overwritten(cli):
    arguments = ["finetune", "prefer.yaml", "--out", "unfinished/prefer"]
    assert "differs in prefer.imitation" in cli(*arguments, "--set=prefer.imitation=1").refusal()
    assert "began with prefer.imitation=0, and keeps it" in cli(*arguments).err
    assert "holds this run already" in cli(*arguments).err
    assert cli(*arguments, "--overwrite").status == 0
    assert read_manifest(Path("unfinished/prefer"))["settings"]["prefer"]["imitation"] == 1
