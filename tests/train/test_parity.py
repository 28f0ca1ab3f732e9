"""The learner against plain transformers and peft, which see each document alone."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM, BitsAndBytesConfig

from domainlm.models.hardware import choose_hardware
from domainlm.models.loading import load_base, load_tokenizer
from domainlm.models.sources import resolve
from domainlm.train import evaluation, fast
from domainlm.train.adapters import add_adapter
from domainlm.train.fast import attention, kernels, loss
from domainlm.train.learner import Fit, Learner
from domainlm.train.packing import Piece
from domainlm.train.settings import LoraSettings
from tests.tiny import ARCHITECTURES, VOCABULARY, prose

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)]


@pytest.fixture(autouse=True)
def several_blocks_and_tiles(monkeypatch, request):
    if not request.node.get_closest_marker("real_model"):
        for device in ("cpu", "cuda"):
            monkeypatch.setitem(attention.BLOCK, device, 16)
            monkeypatch.setitem(loss.TILE, device, 2**15)


@pytest.fixture
def use_int8(monkeypatch):
    """Switches the approximate backward pass on or off, whatever the CPU would choose."""
    from domainlm.train.fast.kernels import cpu

    def switch(on):
        if on and not cpu.tiles.IS_NATIVE:
            pytest.skip("this CPU has no int8 products")
        monkeypatch.setattr(cpu, "APPROXIMATES", on)

    return switch


def random_pieces(lengths=(48, 1, 37, 5, 60)):
    generator = np.random.default_rng(0)
    return [Piece(generator.integers(VOCABULARY, size=length).astype(np.uint32), before=0) for length in lengths]


def make_learner(name, device="cpu", precision="float32", four_bit=False, fit=None, **lora):
    source = resolve(str(name))
    base = load_base(source, choose_hardware(device, precision), four_bit)
    learner = Learner(add_adapter(base, source, LoraSettings(rank=4, **lora), seed=0), None, fit or Fit(1024, False))
    for key, parameter in learner.parameters.items():
        if "lora_B" in key:  # At zero, as it starts, B would hide every error in the gradient of A.
            torch.nn.init.normal_(parameter, std=0.02)
    return learner


def weigh(log_probs):
    """An objective that treats each token differently, as later ones than pretraining do."""
    return (log_probs * torch.linspace(-0.5, 1.5, len(log_probs), device=log_probs.device)).sum()


def ours(learner, pieces):
    learner.model.train().zero_grad()
    log_probs = torch.cat([learner.log_probs(batch) for batch in learner.batches(pieces)])
    weigh(log_probs).backward()
    return log_probs.detach(), torch.cat([p.grad.flatten() for p in learner.parameters.values()])


def plain(name, learner, pieces, four_bit=False, dtype=torch.float32):
    """The same adapter, with eager attention."""
    device, config = learner.model.device, learner.model.active_peft_config
    nf4 = {"load_in_4bit": True, "bnb_4bit_quant_type": "nf4", "bnb_4bit_use_double_quant": device.type == "cuda"}
    options = {"quantization_config": BitsAndBytesConfig(**nf4)} if four_bit else {}
    base = AutoModelForCausalLM.from_pretrained(
        name, dtype=dtype, device_map=device, attn_implementation="eager", **options
    )
    keys = ("r", "lora_alpha", "target_modules", "fan_in_fan_out")
    model = get_peft_model(base, LoraConfig(**{key: getattr(config, key) for key in keys})).train(four_bit)
    assert not model.load_state_dict(learner.parameters, strict=False).unexpected_keys
    parts = []
    for piece in pieces:
        ids = torch.tensor([[piece.before, *piece.tokens.tolist()]], device=device)
        parts.append(model(ids).logits[0, :-1].float().log_softmax(-1).gather(1, ids[0, 1:, None])[:, 0])
    weigh(torch.cat(parts)).backward()
    return torch.cat(parts).detach(), torch.cat([model.get_parameter(key).grad.flatten() for key in learner.parameters])


def assert_same(actual, expected):
    torch.testing.assert_close(actual[0], expected[0], atol=5e-5, rtol=0)
    assert (actual[1] - expected[1]).norm() < 5e-5 * expected[1].norm()


def assert_as_accurate_as_plain_bfloat16(name, learner, pieces, request):
    if learner.model.device.type == "cpu":
        request.getfixturevalue("use_int8")(False)
    exact, rounded = plain(name, learner, pieces), plain(name, learner, pieces, dtype=torch.bfloat16)
    for actual, expected, usual in zip(ours(learner, pieces), exact, rounded, strict=True):
        assert (actual - expected).norm() < 1.25 * (usual - expected).norm() < 0.2 * expected.norm()


def assert_int8_keeps_the_direction(learner, pieces, use_int8):
    use_int8(True)
    log_probs, gradient = ours(learner, pieces)
    use_int8(False)
    exact_log_probs, exact = ours(learner, pieces)
    assert torch.equal(log_probs, exact_log_probs)
    assert not torch.equal(gradient, exact)
    assert torch.cosine_similarity(gradient.double(), exact.double(), 0) > 0.998
    assert gradient.norm() / exact.norm() == pytest.approx(1, abs=0.02)


def test_every_architecture_on_the_tuned_path_is_tested():
    assert set(ARCHITECTURES) > set(fast.ARCHITECTURES)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("architecture", ARCHITECTURES)
def test_packed_documents_score_and_learn_as_they_do_alone(tiny_model, architecture, device):
    folder, pieces = tiny_model(architecture), random_pieces()
    learner = make_learner(folder, device)
    assert_same(ours(learner, pieces), plain(folder, learner, pieces))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("architecture", ["llama", "qwen2", "mistral", "gemma2", "gpt2"])
def test_bfloat16_loses_no_accuracy(tiny_model, architecture, device, request):
    folder, pieces = tiny_model(architecture), random_pieces()
    learner = make_learner(folder, device, "bfloat16")
    assert_as_accurate_as_plain_bfloat16(folder, learner, pieces, request)


@pytest.mark.parametrize(
    ("architecture", "four_bit"), [("llama", False), ("llama", True), ("gemma2", False), ("gpt2", False)]
)
def test_gradients_in_int8_keep_their_direction(tiny_model, architecture, four_bit, use_int8):
    learner = make_learner(tiny_model(architecture), precision="bfloat16", four_bit=four_bit)
    assert_int8_keeps_the_direction(learner, random_pieces(), use_int8)


def test_kernels_just_compiled_give_the_same_bits_as_from_the_cache(tiny_model, tmp_path):
    """Or else a first run, once resumed, would log other losses."""
    script = f"""if True:
        from tests.train.test_parity import *
        from domainlm.progress import log_to_stderr
        log_to_stderr()
        torch.manual_seed(0)
        learner = make_learner({str(tiny_model())!r}, precision="bfloat16")
        torch.save(ours(learner, random_pieces([200] * 5)), sys.argv[1])
    """
    environment, root = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, Path(__file__).parents[2]
    for name in ("compiled", "cached"):
        command = [sys.executable, "-c", script, tmp_path / name]
        said = subprocess.run(command, env=environment, cwd=root, check=True, capture_output=True, text=True).stderr
        assert said.count("Compiling kernels") == (name == "compiled")
    torch.testing.assert_close(torch.load(tmp_path / "compiled"), torch.load(tmp_path / "cached"), atol=0, rtol=0)


@pytest.mark.parametrize("architecture", ["qwen3", "mistral", "gemma2"])
def test_the_kernels_that_a_gpu_uses_are_right_on_a_cpu(tiny_model, architecture, monkeypatch, request):
    request.getfixturevalue("use_int8")  # It must find the CPU's kernels before they are hidden.
    monkeypatch.setattr(kernels, "cpu", kernels.portable)
    monkeypatch.setattr(kernels.tiles, "IS_NATIVE", False)
    folder, pieces = tiny_model(architecture), random_pieces()
    learner = make_learner(folder)
    assert_same(ours(learner, pieces), plain(folder, learner, pieces))
    assert_as_accurate_as_plain_bfloat16(folder, make_learner(folder, precision="bfloat16"), pieces, request)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("architecture", ["llama", "phi3", "gpt2", "granite"])
def test_qlora_matches_bitsandbytes_even_after_an_evaluation(tiny_model, architecture, device):
    folder, pieces = tiny_model(architecture, resid_pdrop=0.0, attn_pdrop=0.0, embd_pdrop=0.0), random_pieces()
    learner = make_learner(folder, device, four_bit=True)
    evaluation.losses(learner, pieces)
    assert_same(ours(learner, pieces), plain(folder, learner, pieces, four_bit=True))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("architecture", ["llama", "gemma2", "gpt2", "bloom"])
def test_micro_batches_and_activation_checkpointing_change_nothing(tiny_model, architecture, device):
    folder, pieces = tiny_model(architecture), random_pieces()
    learner = make_learner(folder, device, fit=Fit(64, activation_checkpointing=True))
    assert_same(ours(learner, pieces), plain(folder, learner, pieces))


@pytest.mark.parametrize("targets", [["q_proj", "v_proj"], ["down_proj"], ["layers.1.mlp.up_proj"]])
def test_an_adapter_on_only_some_layers_is_right_too(tiny_model, targets):
    learner, pieces = make_learner(tiny_model(), target_modules=targets), random_pieces()
    assert all(any(target in name for target in targets) for name in learner.parameters)
    assert_same(ours(learner, pieces), plain(tiny_model(), learner, pieces))


@pytest.mark.parametrize("architecture", ["llama", "mistral"])
def test_the_flash_kernel_is_called_as_its_documentation_says(tiny_model, architecture, monkeypatch):
    """Without a GPU, a stand-in with the signature of torch 2.11 does what the kernel is documented to do."""
    calls = []

    def varlen_attn(query, key, value, cu_seq_q, cu_seq_k, max_q, max_k, *, scale=None, window_size=(-1, -1)):
        calls.append(window_size)
        assert query.shape == key.shape == value.shape
        assert cu_seq_q.dtype == cu_seq_k.dtype == torch.int32
        assert max_q == max_k == cu_seq_q.diff().max()
        index = torch.arange(len(query))
        document, back = torch.bucketize(index, cu_seq_q, right=True), index[:, None] - index
        left, right = (len(query) if side == -1 else side for side in window_size)
        mask = (document[:, None] == document) & (back <= left) & (-back <= right)
        by_head = (tensor.transpose(0, 1) for tensor in (query, key, value))
        return torch.nn.functional.scaled_dot_product_attention(*by_head, mask, scale=scale).transpose(0, 1)

    monkeypatch.setattr("torch.nn.attention.varlen.varlen_attn", varlen_attn)
    monkeypatch.setattr(attention, "has_flash_kernel", lambda *_: True)
    folder, pieces = tiny_model(architecture), random_pieces()
    learner = make_learner(folder)
    assert_same(ours(learner, pieces), plain(folder, learner, pieces))
    assert calls


@pytest.mark.real_model
@pytest.mark.parametrize("device", DEVICES)
def test_a_real_model_in_bfloat16_loses_no_accuracy(device, request):
    name = "HuggingFaceTB/SmolLM2-135M"
    tokenizer = load_tokenizer(resolve(name))
    pieces = [Piece(np.array(tokenizer(prose(n, 30 + 50 * n)).input_ids, np.uint32), before=0) for n in range(2)]
    learner = make_learner(name, device, "bfloat16")
    assert_as_accurate_as_plain_bfloat16(name, learner, pieces, request)
    if device == "cpu":
        request.getfixturevalue("monkeypatch").undo()
        assert_int8_keeps_the_direction(learner, pieces, request.getfixturevalue("use_int8"))
