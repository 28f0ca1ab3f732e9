"""GGUF files, as llama.cpp reads them, against transformers."""

import shutil

import gguf
import pytest
import torch
from peft import PeftModel
from tokenizers import normalizers
from transformers import AutoModelForCausalLM, AutoTokenizer

import domainlm
from domainlm.models.chat import ChatFormat
from domainlm.types import Message
from tests import llama_cpp
from tests.exporting import vocabularies
from tests.exporting.vocabularies import AWKWARD, CHATML
from tests.tiny import VOCABULARY, prose, save_model, tokenizer

LLAMA3 = {"factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0, "original_max_position_embeddings": 64}
MODELS = {
    "llama with biases": ("llama", {"attention_bias": True, "mlp_bias": True, "intermediate_size": 100}),
    "llama 3": ("llama", {"rope_parameters": {"rope_type": "llama3", "rope_theta": 5e5, **LLAMA3}}),
    "linear": ("llama", {"rope_parameters": {"rope_type": "linear", "rope_theta": 1e4, "factor": 4.0}}),
    "mistral": ("mistral", {"sliding_window": None, "head_dim": 32, "vocab_size": VOCABULARY + 16}),
    "qwen2": ("qwen2", {}),
    "qwen3": ("qwen3", {}),
    "yarn": (
        "qwen3",
        {"rope_parameters": {"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 128}},
    ),
}
CONVERSATIONS = [["user"], ["system", "user"], ["user", "assistant", "user"]]


@torch.no_grad()
def largest_difference(path, model):
    """Between llama.cpp's and transformers' log-probabilities of every token, after a short and a long prompt."""
    tokens = tokenizer()(prose(7)).input_ids
    expected = model(torch.tensor([tokens])).logits[0].log_softmax(-1)
    with llama_cpp.serve(path) as server:
        found = {length: server.log_probabilities(tokens[:length], VOCABULARY) for length in (5, len(tokens))}
    assert all(len(scores) == VOCABULARY for scores in found.values())
    return max(abs(score - expected[n - 1, token]) for n, scores in found.items() for token, score in scores.items())


@pytest.fixture
def with_tokenizer(tiny_model, tmp_path):
    def save(tokenizer):
        folder = shutil.copytree(tiny_model(vocab_size=vocabularies.SIZE, eos_token_id=4), tmp_path / "base")
        tokenizer.save_pretrained(folder)
        return folder

    return save


@llama_cpp.needed
@pytest.mark.parametrize("name", MODELS)
def test_each_family_gives_transformers_log_probabilities(tmp_path, name):
    architecture, changes = MODELS[name]
    folder = save_model(architecture, tmp_path / "base", **changes)
    result = domainlm.export(folder, tmp_path / "model.gguf")
    assert largest_difference(result.out, AutoModelForCausalLM.from_pretrained(folder)) < 0.02


@llama_cpp.needed
@pytest.mark.parametrize(("dtype", "tolerance"), [("f16", 0.02), ("bf16", 0.15), ("q8_0", 0.2)])
def test_a_run_gives_its_adapters_log_probabilities(train, tiny_model, tmp_path, dtype, tolerance):
    base = tiny_model(tie_word_embeddings=True)
    result = domainlm.export(train(base), tmp_path / "model.gguf", dtype=dtype)
    assert {tensor.tensor_type.name for tensor in gguf.GGUFReader(result.out).tensors} == {"F32", dtype.upper()}
    assert result.gain_kept == pytest.approx(1, abs=0.02)
    assert result.bits_per_byte["export"] != result.bits_per_byte["run"]
    model = PeftModel.from_pretrained(AutoModelForCausalLM.from_pretrained(base), train(base) / "adapter")
    assert largest_difference(result.out, model) < tolerance


@llama_cpp.needed
@pytest.mark.parametrize("kind", vocabularies.KINDS)
def test_each_kind_of_tokenizer_gives_the_same_tokens(with_tokenizer, tmp_path, kind):
    folder = with_tokenizer(vocabularies.tokenizer(kind))
    expected = AutoTokenizer.from_pretrained(folder)
    with llama_cpp.serve(domainlm.export(folder, tmp_path / "model.gguf").out) as server:
        for text in [*AWKWARD, prose(3)]:
            assert server.tokens(text) == expected(text).input_ids, text


@llama_cpp.needed
@pytest.mark.parametrize(
    ("kind", "template"), [("llama3", None), ("llama3", CHATML), ("sentencepiece", CHATML)], ids=["base", "bpe", "spm"]
)
def test_a_conversation_reaches_the_model_as_it_does_here_and_ends(with_tokenizer, tmp_path, kind, template):
    folder = with_tokenizer(vocabularies.tokenizer(kind, chat_template=template))
    chat = ChatFormat(AutoTokenizer.from_pretrained(folder), None)
    with llama_cpp.serve(domainlm.export(folder, tmp_path / "model.gguf").out) as server:
        for roles in CONVERSATIONS:
            messages = [{"role": role, "content": prose(n, 10)} for n, role in enumerate(roles)]
            prompt = server.post("apply-template", messages=messages)["prompt"]
            assert [server.tokens(prompt)] == chat.encode([Message(**message) for message in messages])
        for token, ending in [(2, "eos"), (4, "eos"), (3, "limit")]:
            assert server.post("completion", prompt="a", n_predict=2, logit_bias=[[token, 99]])["stop_type"] == ending


def test_the_modelfile_names_the_file_its_template_and_its_ends(with_tokenizer, tmp_path):
    folder = with_tokenizer(vocabularies.tokenizer("llama3", chat_template=CHATML))
    assert domainlm.export(folder, tmp_path / "my model.gguf").modelfile == str(tmp_path / "my model.Modelfile")
    _, source, template, *parameters = (tmp_path / "my model.Modelfile").read_text().splitlines()
    assert source == 'FROM "./my model.gguf"'
    assert parameters[:2] == ['PARAMETER stop "</s>"', 'PARAMETER stop "<|im_end|>"']
    assert r'{{ else }}{{ "<|im_start|>system\nSay \"{{ no }}\".<|im_end|>\n<|im_start|>user\n" }}' in template
    assert "<s>" not in template


def test_a_sliding_window_limits_the_context(cli, tiny_model, tmp_path):
    assert "cut to 24 tokens" in cli("export", tiny_model("mistral"), "--out", "model.gguf").err
    assert gguf.GGUFReader(tmp_path / "model.gguf").fields["llama.context_length"].contents() == 24


def test_a_tokenizer_that_llama_cpp_cannot_follow_is_refused(cli, with_tokenizer):
    lowering = vocabularies.tokenizer("gpt2")
    lowering.backend_tokenizer.normalizer = normalizers.Lowercase()
    assert "split text differently" in cli("export", with_tokenizer(lowering), "--out", "model.gguf").refusal()


@llama_cpp.needed
def test_an_instruct_run_answers_through_the_server_and_stops(cli, train, tmp_path):
    run = train(objective="instruct", train__max_steps=40)
    with llama_cpp.serve(domainlm.export(run, tmp_path / "model.gguf").out) as server:
        reply = cli("generate", prose(50, 10), "--model", f"openai:run@{server.url}/v1", "--json").json()
    assert (reply["text"], reply["finish"]) == ("Granted.", "stop")
