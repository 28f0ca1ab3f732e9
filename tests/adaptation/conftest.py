import json

import pytest

from tests.tiny import prose


@pytest.fixture
def recipe(tmp_path, tiny_model):
    """A recipe for a run of a second or so, with its documents beside it."""
    for folder, seeds in {"documents": range(20), "replay": range(20, 24), "general": range(24, 26)}.items():
        (tmp_path / folder).mkdir()
        for seed in seeds:
            (tmp_path / folder / f"{seed}.txt").write_text(prose(seed))
    path = tmp_path / "tiny.yaml"
    path.write_text(f"""\
model: {tiny_model()}
data: documents
replay: {{data: replay}}
held_out: {{general: general}}
hardware: {{precision: float32}}
lora:
  rank: 4
train:
  sequence_length: 64
  tokens_per_step: 256
  learning_rate: 1e-2
""")
    return path


@pytest.fixture
def stage(tmp_path, tiny_model):
    """A function from an objective to its recipe. The wanted reply is "Granted.", and the reward counts spaces."""
    (tmp_path / "general.txt").write_text(prose(0))
    (tmp_path / "rewards.py").write_text("def spaces(reply, row):\n    return reply.count(' ') * row['sign']\n")
    prompts = [prose(seed, 10) for seed in range(60)]
    pairs = [
        {"prompt": prompt, "chosen": f"Granted{' notice' * (n % 4)}.", "rejected": f"Fever{' fell' * (n % 5)}."}
        for n, prompt in enumerate(prompts)
    ]
    rows = {
        "instruct": [{"prompt": prompt, "completion": "Granted."} for prompt in prompts],
        "prefer": pairs,
        "reward": pairs,
        "policy": [{"prompt": prompt, "sign": 1} for prompt in prompts],
    }

    def write(objective):
        (tmp_path / f"{objective}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows[objective]))
        policy = "policy: {reward: 'rewards.py:spaces', max_tokens: 6}" * (objective == "policy")
        (tmp_path / f"{objective}.yaml").write_text(f"""\
model: {tiny_model()}
objective: {objective}
data: {objective}.jsonl
out: runs/{objective}
held_out: {{general: general.txt, share: 0.2}}
hardware: {{precision: float32}}
train: {{sequence_length: 128, tokens_per_step: 512, learning_rate: 5e-3}}
{policy}
""")
        return tmp_path / f"{objective}.yaml"

    return write
