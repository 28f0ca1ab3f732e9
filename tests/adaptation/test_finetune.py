import json
import math
from pathlib import Path

import pytest
import safetensors.torch
import torch
from peft import AutoPeftModelForCausalLM, LoraConfig, PeftModel, get_peft_model
from transformers import AutoModelForCausalLM

import domainlm
from domainlm.adaptation.planning import prepare
from domainlm.adaptation.recipe import load_recipe
from domainlm.train import loop, memory
from domainlm.train.checkpoints import read_steps
from domainlm.types import Request
from tests.tiny import ARCHITECTURES, prose, tokenizer

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)]


def plain_bits_per_byte(model, recipe):
    nats = size = 0
    for piece in prepare(load_recipe(recipe, None)).data.held_out["domain"]:
        ids = torch.tensor([[piece.before, *piece.tokens.tolist()]])
        with torch.no_grad():
            nats += model(ids, labels=ids).loss.item() * len(piece)
        size += len(tokenizer().decode(ids[0, 1:]).encode())
    return nats / math.log(2) / size


def test_a_run_writes_what_the_contract_names(cli, recipe):
    run = cli("finetune", recipe, "--json").json()
    out = Path("runs/tiny").absolute()
    steps = [json.loads(line) for line in (out / "metrics.jsonl").read_text().splitlines()]

    assert run["out"] == str(out)
    assert [step["step"] for step in steps] == list(range(1, run["steps"] + 1))
    assert run["tokens"] == sum(step["tokens"] for step in steps) == sum(use["tokens"] for use in run["sources"])
    assert run["tokens_per_second"] == pytest.approx(run["tokens"] / sum(step["seconds"] for step in steps))
    assert run["peak_memory_bytes"] > 0
    assert [use["epochs"] for use in run["sources"] if use["role"] == "domain"] == [1]
    assert json.loads((out / "manifest.json").read_text())["complete"]
    assert f"{run['bits_per_byte']['general']['adapted']:.4f}" in (out / "report.html").read_text()
    assert f"{run['bits_per_byte']['domain']['adapted']:.4f}" in (out / "adapter/README.md").read_text()
    assert f"{run['bits_per_byte']['domain']['base']:.4f}" in cli("finetune", recipe).out


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("architecture", ["llama", "qwen2", "mistral", "gemma2", "phi3", "gpt2", "mamba", "mixtral"])
def test_plain_peft_loads_the_adapter_and_measures_the_same_gain(recipe, tiny_model, tmp_path, architecture, device):
    folder, out = tiny_model(architecture), tmp_path / "run"
    run = domainlm.finetune(recipe, model=folder, out=out, overrides={"hardware.device": device})
    bits, base = run.bits_per_byte["domain"], AutoModelForCausalLM.from_pretrained(folder, attn_implementation="eager")

    assert bits["adapted"] < bits["base"]
    assert bits["base"] == pytest.approx(plain_bits_per_byte(base, recipe), rel=1e-4)
    adapted = PeftModel.from_pretrained(base, out / "adapter")
    assert bits["adapted"] == pytest.approx(plain_bits_per_byte(adapted, recipe), rel=1e-4)


@pytest.mark.parametrize("device", DEVICES)
def test_qlora_gains_on_its_own_four_bit_base(recipe, tmp_path, device):
    def bits(method):
        overrides = {"method": method, "hardware.device": device, "hardware.precision": "auto"}
        return domainlm.finetune(recipe, out=tmp_path / method, overrides=overrides).bits_per_byte["domain"]

    four_bit = bits("qlora")
    assert four_bit["adapted"] < 0.95 * four_bit["base"]
    assert four_bit["base"] != bits("lora")["base"]


@pytest.mark.filterwarnings("error:fan_in_fan_out")
@pytest.mark.parametrize("architecture", ["gpt2", "llama"])
def test_a_qlora_adapter_loads_onto_the_original_base_without_a_warning(recipe, tiny_model, tmp_path, architecture):
    overrides = {"method": "qlora", "train.max_steps": 1}
    run = domainlm.finetune(recipe, model=tiny_model(architecture), out=tmp_path / "run", overrides=overrides)
    model = AutoPeftModelForCausalLM.from_pretrained(f"{run.out}/adapter")
    assert model.active_peft_config.fan_in_fan_out == (architecture == "gpt2")


def test_a_router_that_is_a_linear_layer_gets_no_adapter(recipe, tiny_model, tmp_path):
    run = domainlm.finetune(recipe, model=tiny_model("phimoe", **ARCHITECTURES["mixtral"]), out=tmp_path / "run")
    assert run.change("domain") < 0


def test_an_eos_whose_embedding_is_zero_does_not_overflow_the_gradient(recipe, tiny_model, tmp_path):
    deep = tiny_model("gemma2", pad_token_id=0, num_hidden_layers=8)
    assert domainlm.finetune(recipe, model=deep, out=tmp_path / "run").change("domain") < 0


def test_the_loop_logs_the_losses_of_a_plain_peft_loop(recipe, tiny_model, tmp_path, monkeypatch):
    # Uneven micro-batches would show a loss that is averaged by batch and not by token.
    monkeypatch.setitem(memory.USEFUL_MICRO_BATCH, "cpu", 100)
    overrides = {"hardware.device": "cpu", "train.max_steps": 10}
    domainlm.finetune(recipe, out=tmp_path / "run", overrides=overrides)
    mixture = prepare(load_recipe(recipe, overrides)).data.mixture
    base = AutoModelForCausalLM.from_pretrained(tiny_model())
    torch.manual_seed(0)
    model = get_peft_model(base, LoraConfig(r=4, lora_alpha=8, target_modules="all-linear"))
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0)

    for step, factor in zip(read_steps(tmp_path / "run"), [1] * 8 + [2 / 3, 1 / 3], strict=True):
        rows = [torch.tensor([[piece.before, *piece.tokens.tolist()]]) for piece in mixture.step(step.step)]
        loss = sum(model(row, labels=row).loss * (row.numel() - 1) for row in rows) / 256
        assert step.loss == pytest.approx(loss.item(), abs=1e-3)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1)
        optimiser.param_groups[0]["lr"] = 1e-2 * factor
        optimiser.step()
        optimiser.zero_grad()


def test_the_rate_warms_up_holds_and_decays():
    factors = [loop.rate_factor(step, 100) for step in range(1, 101)]
    assert factors[:4] == pytest.approx([1 / 3, 2 / 3, 1, 1])
    assert set(factors[3:71]) == {1}
    assert factors[-2:] == pytest.approx([2 / 30, 1 / 30])


def test_the_best_adapter_is_kept_when_training_goes_on_to_overfit(recipe, tmp_path):
    out = tmp_path / "run"
    overrides = {"train.epochs": 25, "train.tokens_per_step": 64, "lora.rank": 32, "train.learning_rate": 3e-3}
    run = domainlm.finetune(recipe, data=tmp_path / "documents/0.txt", out=out, overrides=overrides)
    checks = {step.step: step.held_out_loss for step in read_steps(out) if step.held_out_loss}
    assert run.best_step == min(checks, key=checks.get) < run.steps
    job = prepare(load_recipe(recipe, overrides, data=tmp_path / "documents/0.txt"))
    (piece,) = job.data.held_out["domain"]
    ids = torch.tensor([[piece.before, *piece.tokens.tolist()]])
    loss = AutoPeftModelForCausalLM.from_pretrained(out / "adapter")(ids, labels=ids).loss
    assert loss.item() == pytest.approx(checks[run.best_step], rel=1e-4)


def test_weights_set_each_sources_share(cli, recipe):
    Path("more.txt").write_text(prose(99, 600))
    data = "data=[{source: documents, weight: 1}, {source: more.txt, weight: 3}]"
    plan = cli("finetune", recipe, "--set", data, "--set", "train.max_steps=125", "--dry-run", "--json")
    few, many, replay = plan.json()["sources"]
    assert few["tokens"] + many["tokens"] + replay["tokens"] == 125 * 256
    assert many["tokens"] == pytest.approx(3 * few["tokens"], abs=3)
    assert replay["epochs"] == 4
    assert "Replay is lowered from 10% to" in plan.err


def test_copies_of_a_document_count_once(recipe, tmp_path):
    before = domainlm.plan(recipe)
    for number in range(5):
        (tmp_path / f"documents/copy{number}.md").write_text(prose(number))
    assert domainlm.plan(recipe).sources == before.sources


def test_a_near_copy_in_another_source_cannot_leak_into_held_out_text(recipe, tmp_path):
    (tmp_path / "more").mkdir()
    for seed in (3, 4, 50):
        (tmp_path / f"more/{seed}.txt").write_text(f"Filed again. {prose(seed)}")
    first, second, _ = domainlm.plan(recipe, data=[tmp_path / "documents", tmp_path / "more"]).sources
    assert (first, second.documents) == (domainlm.plan(recipe).sources[0], 1)


def test_what_is_redacted_is_never_trained_on(recipe, tmp_path):
    source = tmp_path / "note.txt"
    source.write_text(f"Write to someone@example.org today. {prose(1)}")
    mixture = prepare(load_recipe(recipe, None, data=source)).data.mixture
    pieces = [piece for step in range(mixture.steps) for piece in mixture.step(step + 1)]
    trained = "".join(tokenizer().decode(piece.tokens.tolist()) for piece in pieces)
    assert "Write to [EMAIL] today." in trained
    assert "example.org" not in trained


def test_a_later_stage_starts_where_the_earlier_ended_and_one_adapter_holds_both(recipe, tmp_path):
    first = domainlm.finetune(recipe, out=tmp_path / "first")
    second = domainlm.finetune(recipe, model=first.out, out=tmp_path / "second")
    assert second.bits_per_byte["domain"]["base"] == pytest.approx(first.bits_per_byte["domain"]["adapted"])
    both = AutoPeftModelForCausalLM.from_pretrained(tmp_path / "second/adapter")
    assert second.bits_per_byte["domain"]["adapted"] == pytest.approx(plain_bits_per_byte(both, recipe), rel=1e-4)


@pytest.mark.parametrize("method", ["lora", "qlora"])
def test_a_run_serves_as_a_model_just_as_it_was_trained(recipe, tmp_path, method):
    run = domainlm.finetune(recipe, out=tmp_path / "run", overrides={"method": method})
    model, sample = domainlm.load_model(run.out, precision="float32"), run.samples[0]
    (reply,) = model.generate([Request(sample.prompt, max_tokens=5)])
    assert model.four_bit == (method == "qlora")
    assert sample.adapted.startswith(reply.text)
    assert not sample.base.startswith(reply.text)


def test_an_adapter_that_lacks_weights_does_not_pass_for_whole(recipe, tmp_path):
    weights = Path(domainlm.finetune(recipe, out=tmp_path / "run").out, "adapter/adapter_model.safetensors")
    weights.write_bytes(safetensors.torch.save(dict(list(safetensors.torch.load(weights.read_bytes()).items())[1:])))
    with pytest.raises(domainlm.InputError, match="lacks weights"):
        domainlm.load_model(tmp_path / "run")


def test_documents_stay_text_in_the_report_and_stay_out_of_the_card(recipe, tmp_path):
    source = tmp_path / "<b>secret.txt"
    source.write_text("".join(f"<i>{prose(seed, 10)} " for seed in range(100)))
    run = domainlm.finetune(recipe, data=source, out=tmp_path / "run")
    report, card = (Path(run.out, name).read_text() for name in ("report.html", "adapter/README.md"))
    assert "&lt;b&gt;secret.txt" in report
    assert "<b>secret" not in report
    assert "<i>" not in report
    assert "secret" not in card
    assert run.samples[0].prompt not in card


@pytest.mark.real_model
def test_the_bundled_recipe_teaches_a_real_model(cli):
    small = ["train.max_steps=6", "train.sequence_length=256", "train.tokens_per_step=256", "held_out.tokens=512"]
    run = cli("finetune", "recipes/legal.yaml", *(f"--set={setting}" for setting in small), "--json").json()
    bits = run["bits_per_byte"]["domain"]
    assert 0.5 < bits["adapted"] < bits["base"] < 1.5
    assert all(sample["base"] and sample["adapted"] for sample in run["samples"])
