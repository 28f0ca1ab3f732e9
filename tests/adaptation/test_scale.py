"""Several processes give the run that one gives. They are gloo processes, and listen on 127.0.0.1 alone."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tensorboardX.proto.event_pb2 import Event
from transformers import AutoConfig

import domainlm
from domainlm.train import loop
from domainlm.train.checkpoints import read_steps
from domainlm.train.team import Team
from tests.tiny import prose, tokenizer

# torchrun's store listens on every address. Given one on loopback at the same port, it takes that instead.
TORCHRUN = """
import socket, sys
from torch.distributed import TCPStore, run
listener = socket.create_server(("127.0.0.1", 0))
port = listener.getsockname()[1]
store = TCPStore("127.0.0.1", port, is_master=True, multi_tenant=True, master_listen_fd=listener.detach())
loopback = ["--master-addr=127.0.0.1", f"--master-port={port}", "--local-addr=127.0.0.1"]
run.main(["--nproc-per-node=2", *loopback, *sys.argv[1:]])
"""
# Starting a process takes far longer than a run does, so one pair makes them all.
EACH_PROCESS = """
import json, sys
import domainlm
for recipe, overrides in json.loads(sys.argv[1]):
    domainlm.finetune(recipe, overrides=overrides)
"""
SHORT = {"train.max_steps": 6, "train.checkpoint_every": 2, "hardware.device": "cpu"}
LLAMA_70B = {
    "num_hidden_layers": 80,
    "hidden_size": 8192,
    "intermediate_size": 28_672,
    "num_attention_heads": 64,
    "num_key_value_heads": 8,
    "vocab_size": 128_256,
}


def assert_same_run(first, second):
    for ours, theirs in zip(read_steps(Path(first)), read_steps(Path(second)), strict=True):
        assert (ours.step, ours.tokens) == (theirs.step, theirs.tokens)
        figures = [[step.loss, step.gradient_norm, step.held_out_loss or 0] for step in (ours, theirs)]
        assert figures[0] == pytest.approx(figures[1], rel=1e-3, abs=1e-5)


def stop_early(recipe, overrides, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        rate = loop.rate_factor
        patch.setattr(loop, "rate_factor", lambda step, steps: rate(step, steps) if step < 4 else 1 / 0)
        domainlm.finetune(recipe, overrides=overrides)


def test_two_processes_under_torchrun_log_the_losses_of_one(recipe, stage, tiny_model, tmp_path, monkeypatch):
    # Three rows of 600 do not share a micro-batch, so there the processes make unequal numbers of passes.
    uneven = {"model": str(tiny_model("qwen2", max_position_embeddings=2048)), "data": str(tmp_path / "book.txt")}
    uneven |= {"train.sequence_length": 600, "train.tokens_per_step": 1800, "replay.share": 0, "train.max_steps": 2}
    (tmp_path / "book.txt").write_text(prose(0, 4000))
    cases = {
        "ddp": (recipe, "ddp", {}),
        "qlora": (recipe, "ddp", {"method": "qlora"}),
        "idle": (recipe, "ddp", {"train.tokens_per_step": 64}),
        "fsdp": (recipe, "fsdp", {}),
        "uneven": (recipe, "fsdp", uneven),
        "resumed": (recipe, "fsdp", {}),
        "instruct": (stage("instruct"), "ddp", {}),
        "prefer": (stage("prefer"), "ddp", {}),
        "reward": (stage("reward"), "fsdp", {}),
        "policy": (stage("policy"), "fsdp", {"train.max_steps": 2}),
    }
    runs = {name: SHORT | more | {"out": str(tmp_path / name)} for name, (_, _, more) in cases.items()}
    stop_early(recipe, runs["resumed"], monkeypatch)
    (tmp_path / "each.py").write_text(EACH_PROCESS)
    work = [[str(path), runs[name] | {"hardware.parallel": parallel}] for name, (path, parallel, _) in cases.items()]
    subprocess.run([sys.executable, "-c", TORCHRUN, tmp_path / "each.py", json.dumps(work)], check=True)

    for name, overrides in runs.items():
        two = domainlm.finetune(cases[name][0], overrides=overrides)
        one = domainlm.finetune(cases[name][0], out=tmp_path / f"{name}-alone", overrides=overrides)
        assert "2 × CPU" in Path(two.out, "report.html").read_text()
        assert_same_run(two.out, one.out)
        assert two.bits_per_byte["general"] == pytest.approx(one.bits_per_byte["general"], rel=1e-4)
        assert [sample.base for sample in two.samples] == [sample.base for sample in one.samples]


@pytest.mark.parametrize("how", ["one dies", "all are told"])
def test_devices_stop_together_and_one_process_goes_on(cli, recipe, how):
    arguments = ["finetune", str(recipe), "--set=train.max_steps=60", "--set=train.checkpoint_every=5"]
    arguments += ["--set=hardware.device=cpu", "--set=train.learning_rate=1e-3"]
    metrics = Path("runs/tiny/metrics.jsonl")
    with psutil.Popen(
        [sys.executable, "-m", "domainlm", *arguments, "--devices=2"], stderr=subprocess.PIPE
    ) as launcher:
        while not (metrics.exists() and metrics.read_text().count("\n") > 6):
            assert launcher.poll() is None, launcher.stderr.read()
            time.sleep(0.01)
        members = [child for child in launcher.children() if "spawn_main" in " ".join(child.cmdline())]
        members[1].suspend()
        addresses = {socket.laddr.ip for process in (launcher, *members) for socket in process.net_connections()}
        if how == "one dies":
            members[1].kill()
        else:
            launcher.send_signal(signal.SIGTERM)
            members[1].resume()
        said = launcher.stderr.read().decode()
    assert addresses == {"127.0.0.1"}
    assert not any(member.is_running() for member in members)
    status, words = {"one dies": (1, "process 1 terminated with signal SIGKILL"), "all are told": (130, "Saved")}[how]
    assert (launcher.returncode, said.count(words), "Traceback" in said) == (status, 1, False), said

    assert "Resuming after step" in cli(*arguments).err
    cli(*arguments, "--out", "whole")
    assert_same_run("runs/tiny", "whole")


@given(st.lists(st.integers(1, 100)), st.integers(1, 5))
def test_shares_cover_a_step_once_and_differ_by_one_piece_at_most(lengths, size):
    items = [range(length) for length in lengths]
    shares = [Team(rank, size).share(items) for rank in range(size)]
    loads = [sum(lengths[number] for number in share) for share in shares]
    assert sorted(number for share in shares for number in share) == list(range(len(items)))
    assert max(loads) - min(loads) <= max(lengths, default=0)


def test_a_dry_run_plans_for_gpus_that_are_not_here(cli, recipe):
    AutoConfig.for_model("llama", **LLAMA_70B).save_pretrained("70b")
    tokenizer().save_pretrained("70b")

    def plan(devices, *settings):
        gpus = ["hardware.device=cuda", "hardware.memory_gb=80", "hardware.precision=auto", *settings]
        options = (f"--set={setting}" for setting in gpus)
        return cli("finetune", recipe, "--model=70b", f"--devices={devices}", "--dry-run", "--json", *options)

    sharded, quantised = plan(8).json(), plan(8, "method=qlora").json()
    assert (sharded["hardware"], sharded["parallel"], quantised["parallel"]) == ("8 × GPU, bfloat16", "fsdp", "ddp")
    assert 141e9 / 8 < sharded["peak_memory_bytes"] < 141e9 / 4
    assert "With --set method=qlora it would fit" in plan(8, "hardware.parallel=ddp").refusal()
    assert "some may stand idle" in plan(8).err


@pytest.mark.parametrize(
    ("architecture", "arguments", "message"),
    [
        ("llama", "", "there is one device"),
        ("llama", "--devices=2 --set=method=qlora", "4-bit weights cannot be split"),
        ("mamba", "--devices=2", "a mamba model cannot be split"),
    ],
)
def test_what_cannot_be_sharded_is_refused(cli, recipe, tiny_model, architecture, arguments, message):
    options = ["--model", tiny_model(architecture), "--set=hardware.parallel=fsdp", *arguments.split()]
    assert message in cli("finetune", recipe, "--dry-run", *options).refusal()


def test_tensorboard_gets_each_step_once_even_across_a_resume(recipe, tmp_path, monkeypatch):
    overrides = SHORT | {"tensorboard": True, "out": tmp_path / "run"}
    stop_early(recipe, overrides, monkeypatch)
    domainlm.finetune(recipe, overrides=overrides)
    data, points = b"".join(path.read_bytes() for path in (tmp_path / "run/tensorboard").iterdir()), []
    while data:  # A record is its length, a checksum, the event and another checksum.
        end = 12 + int.from_bytes(data[:8], "little")
        event, data = Event.FromString(data[12:end]), data[end + 4 :]
        points += [(event.step, value.simple_value) for value in event.summary.value if value.tag == "loss"]
    assert points == [(step.step, pytest.approx(step.loss)) for step in read_steps(tmp_path / "run")]
