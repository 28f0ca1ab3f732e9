"""Has a release write the folders that later ones must open, and stores them as VERSION.zip beside this file.

    pip install domainlm==VERSION && python tests/released/write.py

An archive is written once, by its release, and never again. Its text is model-written.
"""

import json
import shutil
import string
from contextlib import chdir, suppress
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from unittest.mock import patch

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

import domainlm
from domainlm import assets
from domainlm.train import loop

HOME = Path("/tmp/domainlm-released")
DOCUMENTS = {
    "lease.md": """\
# Lease of Unit 4

## 1. Definitions

"Premises" means the ground floor of the old mill, with its yard.

## 2. Assignment

The tenant may not assign the Premises without written consent. Notice is given as Section 3 says.

## 3. Notices

A notice is sent to the landlord at office@example.org, and takes effect after two days.
""",
    "minutes.txt": "The committee held its rate at 4.5%. Two members wanted a cut, as prices had risen more slowly.\n",
    "note.txt": "The patient had a fever for three days. She took 500 mg of paracetamol, and went home on Friday.\n",
    "copy.txt": "The patient had a fever for three days. She took 500 mg of paracetamol, and went home on Friday.\n",
}
PAIRS = [{"prompt": f"Is claim {n} in time?", "chosen": "It is.", "rejected": f"No, by {n} days."} for n in range(12)]
RECIPE = """\
model: model
hardware: {precision: float32, device: cpu}
lora: {rank: 2}
held_out: {tokens: 256, share: 0.25}
train: {max_steps: 6, checkpoint_every: 2, sequence_length: 96, tokens_per_step: 256%s}
"""
# Whatever these leave out, such as the bundled general text, must go on meaning what it meant.
RECIPES = {
    "pretrain": RECIPE % ", learning_rate: 1e-2" + "data: documents\n",
    "instruct": RECIPE % ", learning_rate: 1e-2" + "data: replies.jsonl\nobjective: instruct\n",
    "prefer": RECIPE % ", learning_rate: 1e-2" + "data: pairs.jsonl\nobjective: prefer\n",
    "reward": RECIPE % ", learning_rate: 1e-2" + "data: pairs.jsonl\nobjective: reward\n",
    "policy": RECIPE % "" + "data: pairs.jsonl\nobjective: policy\npolicy: {reward: 'reward.py:long', max_tokens: 4}\n",
}
QUESTION = "May the tenant assign the premises?"


def write_inputs():
    replies = [{"prompt": pair["prompt"], "completion": pair["chosen"]} for pair in PAIRS]
    texts = {f"documents/{name}": text for name, text in DOCUMENTS.items()}
    texts |= {f"{name}.yaml": text for name, text in RECIPES.items()}
    texts |= {
        f"{name}.jsonl": "\n".join(map(json.dumps, rows)) for name, rows in [("pairs", PAIRS), ("replies", replies)]
    }
    texts["reward.py"] = "def long(reply, row):\n    return len(reply.encode())\n"
    Path("documents").mkdir()
    for name, text in texts.items():
        Path(name).write_text(text)


def write_models():
    torch.manual_seed(0)
    shape = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    tokens = ["<end>", *sorted(pre_tokenizers.ByteLevel.alphabet())]
    backend = Tokenizer(models.BPE({token: n for n, token in enumerate(tokens)}, []))
    backend.pre_tokenizer, backend.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    transformers.PreTrainedTokenizerFast(tokenizer_object=backend, eos_token="<end>").save_pretrained("model")
    ends = {"bos_token_id": 0, "eos_token_id": 0, "tie_word_embeddings": True}
    config = transformers.LlamaConfig(vocab_size=len(tokens), initializer_range=0.3, **ends, **shape)
    transformers.LlamaForCausalLM(config).save_pretrained("model")

    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *string.ascii_lowercase]
    tokens += [f"##{letter}" for letter in string.ascii_lowercase]
    transformers.BertTokenizer({token: n for n, token in enumerate(tokens)}).save_pretrained("embedder")
    config = transformers.BertConfig(vocab_size=len(tokens), max_position_embeddings=128, **shape)
    transformers.BertModel(config).save_pretrained("embedder")


def write_folders(objectives):
    """Gives what this release reads from them."""
    corpus = domainlm.build_corpus("documents", "corpus")
    domainlm.build_index("documents", "index", overrides={"embedder": "./embedder"})
    rate = loop.rate_factor
    for name in objectives:
        domainlm.finetune(f"{name}.yaml", out=f"finished/{name}")
        dying = patch.object(loop, "rate_factor", lambda step, steps: rate(step, steps) if step < 4 else 1 / 0)
        with dying, suppress(ZeroDivisionError):
            domainlm.finetune(f"{name}.yaml", out=f"unfinished/{name}")
    return {
        "bundled": str(assets.ROOT),
        "documents": [asdict(document) for document in corpus.documents()],
        "passages": [asdict(passage) for passage in domainlm.Index("index").search(QUESTION)],
        "reply": domainlm.generate(QUESTION, "finished/pretrain", max_tokens=8, overrides={"precision": "float32"})[
            0
        ].text,
    }


if __name__ == "__main__":
    release, here = version("domainlm"), Path(__file__).resolve().parent
    HOME.mkdir()
    with chdir(HOME):
        write_inputs()
        write_models()
        Path("expected.json").write_text(json.dumps(write_folders(["pretrain"] if release == "0.1.0" else RECIPES)))
    shutil.make_archive(str(here / release), "zip", HOME)
    shutil.rmtree(HOME)
