import json
import subprocess
import sys

import numpy as np
import pytest
import torch
from sentence_transformers import SentenceTransformer
from transformers import BertConfig, BertModel

from domainlm.models.bert import Bert
from domainlm.models.embedding import Embedder
from domainlm.models.hardware import choose_hardware
from tests.retrieval.samples import save_bert

TEXTS = ["", " Fée [SEP] 合 ", "The customer's ORDER.", *("late fee " * count for count in (3, 20, 200))]
MODULES = [("", "Transformer"), ("1_Pooling", "Pooling"), ("2_Normalize", "Normalize")]


@pytest.fixture(autouse=True)
def in_float32(monkeypatch):
    monkeypatch.setattr("domainlm.models.embedding.choose_hardware", lambda: choose_hardware("cpu", "float32"))


def saved(folder, pooling="mean_tokens", reading=None, options=None, **shape):
    save_bert(folder, num_hidden_layers=2, intermediate_size=32, initializer_range=0.2, **shape)
    model = BertModel(BertConfig.from_pretrained(folder))
    with torch.no_grad():
        for parameter in model.parameters():  # Or every bias would be 0, and every norm's weight 1.
            parameter += 0.1 * torch.randn_like(parameter)
    model.save_pretrained(folder)
    modules = [
        {"name": str(number), "path": path, "type": f"sentence_transformers.models.{kind}"}
        for number, (path, kind) in enumerate(MODULES)
    ]
    modes = {"pooling_mode_mean_tokens": False, f"pooling_mode_{pooling}": True}
    settings = {
        "modules": modules,
        "1_Pooling/config": {"word_embedding_dimension": 128, **modes},
        "sentence_bert_config": reading or {},
        "config_sentence_transformers": options or {},
    }
    (folder / "1_Pooling").mkdir()
    for name, value in settings.items() if pooling else ():
        (folder / f"{name}.json").write_text(json.dumps(value))
    return str(folder)


def assert_the_librarys_vectors(name, is_ours, prompt=None):
    embedder, library = Embedder(name), SentenceTransformer(name, device="cpu")
    assert isinstance(embedder.encoder, Bert) == is_ours
    assert np.allclose(
        embedder.embed(TEXTS), library.encode(TEXTS, prompt=prompt, normalize_embeddings=True), atol=1e-5
    )


@pytest.mark.parametrize(
    ("settings", "is_ours"),
    [
        ({}, True),
        ({"pooling": None}, True),
        ({"pooling": "cls_token"}, True),
        ({"reading": {"max_seq_length": 16, "do_lower_case": False}}, True),
        ({"pooling": "max_tokens"}, False),
        ({"reading": {"do_lower_case": True}}, False),
        ({"hidden_act": "relu"}, False),
    ],
)
def test_vectors_are_the_librarys_by_either_path(tmp_path, settings, is_ours):
    assert_the_librarys_vectors(saved(tmp_path, **settings), is_ours)


def test_a_models_own_prompt_is_read(tmp_path):
    assert_the_librarys_vectors(saved(tmp_path, options={"prompts": {"query": "query: "}}), True, "query: ")


@pytest.mark.real_model
def test_the_default_embedder_gives_the_librarys_vectors():
    SentenceTransformer(name := "sentence-transformers/all-MiniLM-L6-v2")  # The first load downloads it.
    assert_the_librarys_vectors(name, True)


def test_a_plain_bert_needs_no_transformers(tmp_path):
    code = "import sys, domainlm.models.embedding as e; e.Embedder(sys.argv[1]); print('transformers' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code, saved(tmp_path)], text=True) == "False\n"
