"""What export does with its output path, and what it refuses."""

import json
import shutil

import pytest
from filelock import FileLock
from safetensors.torch import load_file, save_file
from transformers import PreTrainedTokenizerFast

from domainlm.exporting.gguf_architecture import Architecture
from tests.exporting import vocabularies

each_format = pytest.mark.parametrize("out", ["model", "model.gguf"])


def written(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("[!.]*") if path.is_file()}


@each_format
def test_the_same_export_is_reused_and_another_needs_overwrite(cli, train, tmp_path, out):
    first, files = cli("export", train(), "--out", out, "--json").json(), written(tmp_path)
    assert cli("export", train(), "--out", out, "--json").json() == first

    other = train(train__seed=1)
    assert "differs in model" in cli("export", other, "--out", out).refusal()
    assert written(tmp_path) == files
    assert cli("export", other, "--out", out, "--overwrite", "--json").json()["bits_per_byte"] != first["bits_per_byte"]


def test_overwriting_leaves_no_file_of_the_earlier_export_and_every_other(cli, tiny_model, tmp_path):
    chat = shutil.copytree(tiny_model(vocab_size=vocabularies.SIZE), tmp_path / "chat")
    vocabularies.tokenizer("gpt2", chat_template=vocabularies.CHATML).save_pretrained(chat)
    cli("export", chat, "--out", "model", "--json").json()
    assert (tmp_path / "model" / "chat_template.jinja").read_text() == vocabularies.CHATML
    (tmp_path / "model" / "notes.txt").write_text("mine")
    cli("export", tiny_model(), "--out", "model", "--overwrite", "--json").json()
    assert not (tmp_path / "model" / "chat_template.jinja").exists()
    assert (tmp_path / "model" / "notes.txt").exists()


@pytest.mark.parametrize(
    ("out", "theirs"), [("model", "model/a"), ("m.gguf", "m.gguf"), ("m.gguf", "m.Modelfile"), ("m.gguf", "m.gguf/a")]
)
def test_what_domainlm_did_not_make_is_never_written_over(cli, tiny_model, tmp_path, out, theirs):
    (tmp_path / theirs).parent.mkdir(exist_ok=True)
    (tmp_path / theirs).write_text("mine")
    files = written(tmp_path)
    assert "did not make this" in cli("export", tiny_model(), "--out", out, "--overwrite").refusal()
    assert written(tmp_path) == files


def test_a_file_has_one_writer_at_a_time(cli, tiny_model, tmp_path):
    with FileLock(tmp_path / ".model.gguf.lock"):
        assert "another domainlm" in cli("export", tiny_model(), "--out", "model.gguf").refusal()


@each_format
def test_an_interrupted_export_leaves_no_model(cli, train, tmp_path, monkeypatch, out):
    def interrupt(*_):
        raise KeyboardInterrupt

    run = train()
    with monkeypatch.context() as patch:
        patch.setattr(PreTrainedTokenizerFast, "save_pretrained", interrupt)
        patch.setattr(Architecture, "reorder", interrupt)
        assert cli("export", run, "--out", out).status == 130
    assert {path.name for path in tmp_path.rglob("*")} <= {"model", "manifest.json", ".domainlm.lock"}
    assert cli("export", run, "--out", out).status == 0


def test_a_killed_export_is_no_model_and_the_same_command_finishes_it(cli, tiny_model, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        # What a kill would leave once the weights are written.
        patch.setattr(PreTrainedTokenizerFast, "save_pretrained", lambda *_: shutil.copytree("model", "killed"))
        cli("export", tiny_model(), "--out", "model")
    assert {path.name for path in (tmp_path / "killed").glob("[!.]*")} == {"manifest.json"}
    assert "did not finish" in cli("generate", "a", "--model", "killed").refusal()
    assert cli("export", tiny_model(), "--out", "killed").status == 0
    assert not (tmp_path / "killed" / ".partial").exists()


def test_a_run_whose_text_has_moved_is_exported_unmeasured(cli, train, tmp_path):
    run = shutil.copytree(train(method="qlora"), tmp_path / "run")
    manifest = json.loads((run / "manifest.json").read_bytes())
    manifest["settings"]["data"][0]["source"] = str(tmp_path / "gone")
    (run / "manifest.json").write_text(json.dumps(manifest))
    outcome = cli("export", run, "--out", "model", "--json")
    assert "not measured" in outcome.err
    assert outcome.json().items() >= {"bits_per_byte": {}, "gain_kept": None, "four_bit_base": True}.items()
    assert (tmp_path / "model" / "model.safetensors").exists()


@pytest.mark.parametrize(
    ("architecture", "changes", "options", "cause"),
    [
        ("gpt2", {}, ["--format", "gguf"], "this is gpt2. Use --format merged"),
        ("llama", {"hidden_act": "gelu"}, ["--format", "gguf"], "'hidden_act'"),
        ("llama", {}, ["--format", "guff"], "Did you mean 'gguf'"),
        ("llama", {}, ["--dtype", "q4_k"], "Choose from"),
        ("llama", {}, ["--dtype", "q8_0"], "only GGUF"),
        ("llama", {}, ["--set", "measured_token=1"], "Did you mean 'measured_tokens'"),
    ],
)
def test_what_cannot_be_written_is_refused_at_once(cli, tiny_model, tmp_path, architecture, changes, options, cause):
    assert cause in cli("export", tiny_model(architecture, **changes), "--out", "new/model", *options).refusal()
    assert not list(tmp_path.iterdir())


def test_a_weight_too_large_for_f16_is_refused(cli, tiny_model, tmp_path):
    base = shutil.copytree(tiny_model(), tmp_path / "base")
    weights = load_file(base / "model.safetensors")
    weights["lm_head.weight"][0, 0] = 1e5
    save_file(weights, base / "model.safetensors")
    assert "Use --dtype bf16" in cli("export", base, "--out", "model.gguf").refusal()
    assert list(tmp_path.iterdir()) == [base]


def test_another_tools_adapter_is_refused(cli, train, tmp_path):
    shutil.copytree(train() / "adapter", tmp_path / "adapter")
    assert "not from a domainlm run" in cli("export", "adapter", "--out", "model").refusal()


def test_a_reward_run_is_refused(cli, train):
    assert "a reward run" in cli("export", train(objective="reward"), "--out", "model").refusal()
