import re
import runpy
import sys

from peft import AutoPeftModelForCausalLM

from domainlm import assets


def test_the_example_chains_three_stages_into_one_adapter(tiny_model, tmp_path, monkeypatch, capsys):
    base = tiny_model(max_position_embeddings=4096)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["three_stages.py", str(base)])
    runpy.run_path(str(assets.ROOT / "examples/three_stages.py"), run_name="__main__")
    losses = re.findall(r"(\w+): held-out loss (\S+) -> (\S+)", capsys.readouterr().out)
    assert [name for name, _, _ in losses] == ["pretrain", "instruct", "prefer"]
    assert all(float(after) < float(before) for _, before, after in losses[:2])
    assert losses[2][1] == "0.693"  # Its reference is the instruct run, and not the base.
    last = AutoPeftModelForCausalLM.from_pretrained("runs/three-stages/prefer/adapter")
    assert last.peft_config["default"].base_model_name_or_path == str(base)
