import json
from functools import cache

import pytest

import domainlm
from tests.tiny import prose

RECIPE = """\
held_out: {general: general}
hardware: {precision: float32}
lora: {rank: 4}
train: {sequence_length: 64, tokens_per_step: 256, learning_rate: 1e-2, max_steps: 6}
"""
REPLIES = {"instruct": {"response": "Granted."}, "reward": {"chosen": "Granted.", "rejected": "Not granted."}}


@pytest.fixture(scope="session")
def train(tiny_model, tmp_path_factory):
    """A function from a model, and a recipe's settings with `__` for dots, to a run of a few steps."""
    texts = tmp_path_factory.mktemp("texts")
    for folder, seeds in {"documents": range(20), "general": range(24, 26)}.items():
        (texts / folder).mkdir()
        for seed in seeds:
            (texts / folder / f"{seed}.txt").write_text(prose(seed))
    rows = [{"prompt": prose(seed, 10)} for seed in range(30)]
    for objective, replies in REPLIES.items():
        (texts / f"{objective}.jsonl").write_text("".join(json.dumps(row | replies) + "\n" for row in rows))
        (texts / f"{objective}.yaml").write_text(f"{RECIPE}objective: {objective}\ndata: {objective}.jsonl")
    (texts / "pretrain.yaml").write_text(f"{RECIPE}data: documents\nreplay: {{share: 0}}")

    @cache
    def run(model=None, objective="pretrain", **changes):
        out, overrides = tmp_path_factory.mktemp("run"), {key.replace("__", "."): v for key, v in changes.items()}
        domainlm.finetune(texts / f"{objective}.yaml", model=model or tiny_model(), out=out, overrides=overrides)
        return out

    return run
