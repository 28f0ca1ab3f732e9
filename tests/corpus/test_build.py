import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock

import domainlm
from domainlm import Document, InputError, assets, build_corpus
from domainlm.corpus import cleaning, inputs, load_domain, prepare, writing
from domainlm.progress import log
from tests.corpus.texts import contents, prose, read_rows, reworded, write_rows

NOTICE = prose("notice", 30)
ROWS = {f"text-{n}": f"{prose(n)} Call 212-555-01{n:02}.\n\n{NOTICE}" for n in range(30)}
ROWS |= {f"copy-{n}": reworded(ROWS[f"text-{n}"], {9}) for n in range(0, 30, 3)} | {"stub": "Page 1"}


def outputs(folder):
    return {name: content for name, content in contents(folder).items() if name.endswith((".jsonl", ".html"))}


def test_the_command_accounts_for_every_document_and_file(cli, tmp_path):
    write_rows("in/rows.jsonl", ROWS)
    Path("in/sub").mkdir()
    Path("in/sub/memo.md").write_text(f"The Fedâ€™s view. {prose('memo')}")
    Path("in/broken.pdf").write_bytes(b"%PDF-1.7 cut short")
    Path("in/gone.txt").symlink_to("nowhere")
    outcome = cli("corpus", "in", "--out", "out", "--json")
    result, kept = outcome.json(), read_rows("out/documents")
    assert (result["read"], result["kept"], result["removed"]) == (42, 31, {"too_short": 1, "near_duplicate": 10})
    assert [Path(failed["source"]).name for failed in result["failed"]] == ["broken.pdf", "gone.txt"]
    assert "broken.pdf" in outcome.err
    assert kept["sub/memo.md"]["text"].startswith("The Fed’s view.")
    assert kept["sub/memo.md"]["source"] == str(tmp_path / "in/sub/memo.md")
    assert {*kept, *read_rows("out/removed")} == {*ROWS, "sub/memo.md"}
    assert "near_duplicate" in cli("corpus", "in", "--out", "out").out


def test_the_output_is_the_same_however_the_work_is_divided(build, monkeypatch):
    expected = outputs(build(ROWS).corpus.folder)
    monkeypatch.setattr(cleaning, "BATCH_CHARACTERS", 3000)
    assert outputs(build(ROWS, workers=3).corpus.folder) == expected


def test_a_dask_cluster_gives_the_same_output(build, small_batches, tmp_path):
    from distributed import LocalCluster

    exam = write_rows(tmp_path / "exam.jsonl", [{"question": prose(4)}])
    options = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None, "processes": False}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        remote = build(ROWS, against=exam, cluster=cluster.scheduler_address)
        assert all(worker.state.executed_count for worker in cluster.workers.values())
    assert outputs(remote.corpus.folder) == outputs(build(ROWS, against=exam).corpus.folder)


def test_one_large_table_is_dealt_out_in_many_tasks_and_read_lazily(tmp_path):
    path = write_rows(tmp_path / "rows.jsonl", ROWS)
    tasks = inputs.find(inputs.Source(path=str(path))).tasks(5000)
    assert [item.id for item in next(tasks)] == ["text-0", "text-1", "text-2"]
    assert len(list(tasks)) > 10


def test_ids_that_repeat_across_files_are_made_unique(tmp_path):
    write_rows(tmp_path / "in/a.jsonl", {"1": prose(0), "1#2": prose(1)})
    write_rows(tmp_path / "in/b.jsonl", {"1": prose(2), "2": prose(2)})
    corpus = build_corpus(tmp_path / "in", tmp_path / "out", workers=1)
    assert [document.id for document in corpus.documents()] == ["1", "1#2", "1#3"]
    assert read_rows(tmp_path / "out/removed")["2"]["duplicate_of"] == "1#3"


def test_the_output_loads_with_datasets_whatever_the_metadata(build, small_batches, tmp_path, monkeypatch):
    import datasets

    monkeypatch.setattr(writing, "SHARD_BYTES", 1)
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
    values = [1, "one", [1, "a"], {"a": None}, None, 10**30, "\ud800"]
    rows = [{"id": str(n), "text": prose(n, 900), "x": value} for n, value in enumerate(values)]
    folder = build([{"id": "stub", "text": "Stub"}, *rows, {"id": "copy", "text": prose(0, 900)}]).corpus.folder
    kept = datasets.load_dataset(str(folder), split="train", cache_dir=tmp_path / "hf")
    removed = datasets.load_dataset(str(folder), "removed", split="train", cache_dir=tmp_path / "hf")
    assert list(kept["id"]) == [row["id"] for row in rows]
    assert [json.loads(metadata)["x"] for metadata in kept["metadata"]] == values
    assert list(removed["duplicate_of"]) == [None, "0"]


def test_the_report_shows_users_text_as_text(build):
    text = f"<script>alert(1)</script> {prose(0)}"
    built = build({"<b>first</b>": text, "second": reworded(text, {3})})
    page = (built.corpus.folder / "report.html").read_text()
    assert "<script>" not in page
    assert "<b>" not in page
    assert page.count("&lt;script&gt;") == 2
    assert "<mark>altered</mark>" in page
    assert page.count("<mark>") == 2  # Not where the two excerpts are cut.


def test_a_finished_corpus_is_reused_and_never_replaced_unasked(cli):
    write_rows("rows.jsonl", ROWS)
    command = ["corpus", "rows.jsonl", "--out", "out", "--json"]
    first, written = cli(*command).json(), Path("out/report.html").stat().st_mtime_ns
    assert cli(*command, "--workers", 1).json() == first
    assert Path("out/report.html").stat().st_mtime_ns == written
    assert "redaction" in cli(*command, "--set", "redaction.enabled=false").refusal()
    write_rows("rows.jsonl", {"new": prose(0)})
    assert "--overwrite" in cli(*command).refusal()
    assert cli(*command, "--overwrite").json()["read"] == 1
    assert not read_rows("out/removed")


KILLED = """
import os, signal, sys
from domainlm import build_corpus
from domainlm.corpus import cleaning, writing
cleaning.BATCH_CHARACTERS = 5000
add = writing.Shards.add
def add_and_die(shards, lines):
    add(shards, lines)
    assert not {"torch", "datasets"} & set(sys.modules), "the default build must start quickly"
    os.kill(os.getpid(), signal.SIGKILL)
writing.Shards.add = add_and_die
build_corpus(sys.argv[1], sys.argv[2], workers=2)
"""


def test_a_killed_build_is_no_corpus_and_the_same_command_finishes_it(build, small_batches, tmp_path, monkeypatch):
    expected, out = outputs(build(ROWS).corpus.folder), tmp_path / "out"
    command = [sys.executable, "-c", KILLED, tmp_path / "rows.jsonl", out]
    # The pipes close only when the workers have ended too.
    killed = subprocess.run(command, capture_output=True, cwd=Path(domainlm.__file__).parents[1], timeout=60)
    assert killed.returncode == -signal.SIGKILL, killed.stderr
    assert not (out / "documents").exists()
    with pytest.raises(InputError, match="not finished"):
        prepare(str(out))
    FileLock(out / ".domainlm.lock").acquire(timeout=10).lock.release()
    monkeypatch.delattr(cleaning.Cleaning, "_clean")  # All the cleaning was done before the kill.
    build_corpus(tmp_path / "rows.jsonl", out, workers=1)
    assert outputs(out) == expected


def test_a_corpus_that_lost_documents_is_refused(build):
    folder = build(ROWS).corpus.folder
    next((folder / "documents").iterdir()).write_text("")
    with pytest.raises(InputError, match="changed since"):
        prepare(str(folder))


def test_a_corpus_inside_a_source_is_not_read_again(cli):
    write_rows("rows.jsonl", ROWS)
    first = cli("corpus", ".", "--out", "out", "--json").json()
    assert cli("corpus", ".", "--out", "out", "--json").json() == first
    assert cli("corpus", ".", "--out", "other", "--json").json()["read"] == len(ROWS)
    assert cli("corpus", "out", "--out", "again", "--json").json()["fingerprint"] == first["fingerprint"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing"], "no such file"),
        (["picture.png"], "unknown file type"),
        (["rows.jsonl", "--domain", "financ"], "Did you mean 'finance'?"),
        (["rows.jsonl", "--against", "missing.csv"], "missing.csv"),
        (["rows.jsonl", "--column", "body"], "no column is named 'body'"),
        (["rows.jsonl", "--set", "duplicates.similarity=2"], "duplicates.similarity"),
        (["rows.jsonl", "--set", "quality.min_words=9999"], "no document was kept (41 too_short)"),
        (["typo.yaml"], "typo.yaml:3: unknown key 'redaction.nmaes'"),
        (["on.yaml", "off.yaml"], "sets 'redaction.enabled' otherwise"),
    ],
)
def test_bad_input_gets_one_line(cli, arguments, cause):
    write_rows("rows.jsonl", ROWS)
    Path("picture.png").write_bytes(b"\x89PNG")
    for name, rule in {"typo": "nmaes: true", "on": "enabled: true", "off": "enabled: false"}.items():
        Path(f"{name}.yaml").write_text(f"sources: rows.jsonl\nredaction:\n  {rule}\n")
    assert cause in cli("corpus", *arguments, "--out", "out").refusal()


def test_a_hub_source_is_read_only_up_to_its_budget(tmp_path, monkeypatch):
    def endless(source, column):
        assert (source, column) == ("hf://datasets/owner/name", "body")
        yield from (Document(str(n), prose(n)[:1000], source) for n in range(10**9))

    monkeypatch.setattr(inputs, "read_hub", endless)
    (tmp_path / "hub.yaml").write_text("sources: {path: 'hf://datasets/owner/name', column: body, tokens: 2_000}")
    assert prepare(str(tmp_path / "hub.yaml")).read == 8


def test_prepare_caches_by_content_and_rules_and_warns_again(tmp_path, monkeypatch):
    warnings = []
    monkeypatch.setattr(log, "warning", warnings.append)
    write_rows(tmp_path / "a/rows.jsonl", ROWS)
    (tmp_path / "a/picture.png").write_bytes(b"\x89PNG")
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    first = prepare(str(tmp_path / "a"))
    assert prepare(str(tmp_path / "b")) == prepare(str(first.folder), "medical") == first
    assert ["picture.png" in warning for warning in warnings] == [True] * 3

    (tmp_path / "open.yaml").write_text("redaction: {enabled: false}")
    assert prepare(str(tmp_path / "a"), str(tmp_path / "open.yaml")).fingerprint != first.fingerprint
    renamed = write_rows(tmp_path / "renamed.jsonl", {f"other-{id}": text for id, text in ROWS.items()})
    assert prepare(str(renamed)).fingerprint == first.fingerprint


@pytest.mark.parametrize("domain", assets.bundled("corpora"))
def test_bundled_sources_are_licensed_and_budgeted_or_survive_their_rules_unchanged(domain):
    for source in load_domain(domain).listed:
        if source.path.startswith("hf://"):
            assert source.licence and source.tokens
        else:
            originals = [path.read_text() for path in sorted(Path(source.path).iterdir())]
            assert [document.text for document in prepare(source.path, domain).documents()] == originals
