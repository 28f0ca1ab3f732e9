import json
import math
import shutil

import pytest
import torch
from peft import LoraConfig, PeftModel, get_peft_model
from transformers import AutoModelForCausalLM, AutoTokenizer

import domainlm
from domainlm.adaptation.provenance import held_out_text
from domainlm.exporting.weights import rounded
from domainlm.models.hardware import choose_hardware
from domainlm.models.loading import load_base
from domainlm.models.sources import resolve
from tests.tiny import prose, tokenizer

TOKENS = torch.tensor([tokenizer()(prose(99, 40)).input_ids])


def load(folder, **options):
    return AutoModelForCausalLM.from_pretrained(folder, **options)


@torch.no_grad()
def assert_same_model(one, other):
    torch.testing.assert_close(one(TOKENS).logits, other(TOKENS).logits, atol=2e-4, rtol=1e-4)


@torch.no_grad()
def bits_per_byte(model, texts):
    rows = [torch.tensor([[0, *tokenizer()(text).input_ids]]) for text in texts]
    nats = sum(float(model(row, labels=row).loss) * (row.numel() - 1) for row in rows)
    return nats / math.log(2) / len("".join(texts).encode())


@pytest.mark.parametrize("architecture", ["llama", "gpt2", "mixtral", "mamba"])
def test_the_folder_is_the_base_with_its_adapter_and_is_measured_so(cli, train, tiny_model, architecture):
    base, run = tiny_model(architecture), train(tiny_model(architecture))
    result = cli("export", run, "--format", "merged", "--out", "model", "--json").json()

    assert_same_model(load(result["out"]), PeftModel.from_pretrained(load(base), run / "adapter"))
    assert AutoTokenizer.from_pretrained(result["out"])(prose(99, 40)).input_ids == TOKENS[0].tolist()
    expected = {
        name: bits_per_byte(load(path), held_out_text(run)) for name, path in [("base", base), ("run", "model")]
    }
    assert result["bits_per_byte"] == pytest.approx(expected | {"export": expected["run"]}, rel=1e-4)
    assert result["gain_kept"] == pytest.approx(1)


def test_a_chained_run_holds_both_stages(train, tiny_model, tmp_path):
    second = train(train(), train__seed=1)
    result = domainlm.export(second, tmp_path / "model")
    assert_same_model(load(result.out), PeftModel.from_pretrained(load(tiny_model()), second / "adapter"))
    assert result.bits_per_byte["export"] < domainlm.export(train(), tmp_path / "first").bits_per_byte["export"]


def test_an_instruct_run_keeps_its_template_and_stops(train, tmp_path):
    out = domainlm.export(train(objective="instruct", train__max_steps=40), tmp_path / "model").out
    saved, question = AutoTokenizer.from_pretrained(out), [{"role": "user", "content": prose(50, 10)}]
    inputs = saved.apply_chat_template(question, add_generation_prompt=True, return_tensors="pt")
    reply = load(out).generate(**inputs, max_new_tokens=20)[0, inputs["input_ids"].numel() :]
    assert saved.decode(reply) == f"Granted.{saved.eos_token}"


@pytest.mark.parametrize("architecture", ["llama", "gpt2"])
def test_qlora_goes_into_the_better_of_its_two_bases(train, tiny_model, tmp_path, architecture):
    run = train(tiny_model(architecture), method="qlora")
    for four_bit in (True, False):
        result = domainlm.export(run, tmp_path / str(four_bit), overrides={"four_bit": four_bit, "device": "cpu"})
        base = load_base(resolve(str(run)), choose_hardware("cpu", "float32"), four_bit)
        assert_same_model(load(result.out), PeftModel.from_pretrained(base, run / "adapter"))

    bits = domainlm.export(run, tmp_path / "chosen").bits_per_byte
    assert bits["run"] != bits["run_on_original"]
    assert bits["export"] == min(bits["run"], bits["run_on_original"])


@pytest.mark.parametrize(
    ("architecture", "rows"),
    [("qwen2", [0, 7]), ("llama", {"embed_tokens": [0, 7], "lm_head": [0, 9]})],
    ids=["tied", "untied"],
)
def test_trained_token_embeddings_are_merged(train, tiny_model, tmp_path, architecture, rows):
    run = shutil.copytree(train(tiny_model(architecture)), tmp_path / "run")
    config = LoraConfig(target_modules=["q_proj"], trainable_token_indices=rows)
    model = get_peft_model(load(tiny_model(architecture)), config)
    for parameter in model.parameters():
        if parameter.requires_grad:
            parameter.data.normal_(std=0.2)
    model.save_pretrained(run / "adapter")
    exported = load(domainlm.export(run, tmp_path / "model").out)
    assert_same_model(exported, model)
    torch.testing.assert_close(
        exported.model.embed_tokens(torch.tensor([7])), model.model.model.embed_tokens(torch.tensor([7]))
    )


def test_a_small_adapter_survives_bfloat16(train, tiny_model, tmp_path):
    base = shutil.copytree(tiny_model(), tmp_path / "base")
    load(base, dtype=torch.bfloat16).save_pretrained(base)
    run = train(base, train__learning_rate=2e-5)
    result = domainlm.export(run, tmp_path / "model")
    assert load(result.out).dtype == torch.bfloat16
    assert bits_per_byte(load(result.out).float(), held_out_text(run)) == pytest.approx(result.bits_per_byte["export"])

    @torch.no_grad()
    def change(model):
        pairs = zip(model.parameters(), load(base).parameters(), strict=True)
        return torch.cat([(after.float() - before.float()).flatten() for after, before in pairs])

    exact = PeftModel.from_pretrained(load(base).float(), run / "adapter").merge_and_unload()
    wanted = change(exact)
    assert change(load(result.out)) @ wanted / (wanted @ wanted) == pytest.approx(1, abs=0.05)
    assert change(exact.bfloat16()) @ wanted / (wanted @ wanted) < 0.5


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_rounding_keeps_a_change_on_average_and_an_exact_value_as_it_is(dtype):
    step, exact = torch.finfo(dtype).eps, torch.randn(1000).to(dtype)
    assert torch.equal(rounded(exact.float(), dtype, "w"), exact)
    for sign in (1, -1):
        values = rounded(torch.full((100_000,), sign * (1 + step / 8)), dtype, "w").double()
        assert set(values.abs().tolist()) == {1, 1 + step}
        assert (sign * values.mean() - 1) / step == pytest.approx(1 / 8, abs=0.01)


def test_the_folder_can_be_shared_and_used_as_a_model(cli, train, tmp_path):
    run = train()
    assert "100% of the run's gain" in cli("export", run, "--out", "model").out
    assert all(str(run.parent).encode() not in path.read_bytes() for path in (tmp_path / "model").iterdir())
    assert len({path.stat().st_mode for path in (tmp_path / "model").glob("[!.]*")}) == 1
    assert "Bits per byte" in (tmp_path / "model" / "README.md").read_text()
    options = ["--max-tokens", 8, "--set", "precision=float32", "--json"]
    replies = [cli("generate", "The bank", "--model", model, *options).json()["text"] for model in (run, "model")]
    assert replies[0] == replies[1]


def test_the_bases_settings_stay_as_older_libraries_read_them(tiny_model, tmp_path):
    base = shutil.copytree(tiny_model(), tmp_path / "base")
    config = json.loads((base / "config.json").read_bytes()) | {"rope_theta": 5e5, "torch_dtype": "float32"}
    del config["rope_parameters"]
    (base / "config.json").write_text(json.dumps(config))
    (base / "generation_config.json").write_text('{"temperature": 0.6, "do_sample": false, "eos_token_id": 5}')
    generation = load(domainlm.export(base, tmp_path / "model", dtype="f16").out).generation_config
    assert (generation.temperature, generation.eos_token_id) == (0.6, [0, 5])
    written = json.loads((tmp_path / "model" / "config.json").read_bytes())
    assert written == config | {"dtype": "float16", "torch_dtype": "float16"}
