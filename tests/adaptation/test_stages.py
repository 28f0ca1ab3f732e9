"""The later stages, against plain transformers and peft."""

import json
import math
import shutil
from pathlib import Path

import pytest
import torch
from peft import AutoPeftModelForCausalLM, AutoPeftModelForSequenceClassification
from safetensors.torch import load_file
from torch.nn.functional import logsigmoid
from transformers import AutoModelForCausalLM, AutoTokenizer

import domainlm
from domainlm.adaptation.planning import prepare
from domainlm.adaptation.provenance import held_out_text, trained_text
from domainlm.adaptation.recipe import load_recipe
from domainlm.train.checkpoints import read_steps
from domainlm.train.policy import clipped_losses
from tests.adaptation.test_scale import stop_early
from tests.tiny import END, prose

OBJECTIVES = ["instruct", "prefer", "reward", "policy"]


def held_out(recipe, **arguments):
    job = prepare(load_recipe(recipe, None, **arguments))
    return [job.chats.dialogues[example.number] for example in job.data.examples]


def as_tokens(run, dialogue, reply=None):
    messages = [{"role": message.role, "content": message.content} for message in dialogue.messages]
    messages += [{"role": "assistant", "content": reply}] * (reply is not None)
    tokenizer = AutoTokenizer.from_pretrained(f"{run.out}/adapter")
    ending = "add_generation_prompt" if reply is None else "continue_final_message"
    return tokenizer.apply_chat_template(messages, return_dict=False, **{ending: True})


def plain_log_probs(model, run, dialogue, reply):
    tokens, start = as_tokens(run, dialogue, reply), len(as_tokens(run, dialogue))
    ids = torch.tensor([[*tokens, 0]])
    return model(ids).logits[0, start - 1 : -1].log_softmax(-1).gather(1, ids[0, start:, None])[:, 0]


@pytest.mark.parametrize("architecture", ["llama", "bloom"])
def test_instruct_learns_the_replies_and_to_stop_and_every_command_uses_its_template(
    cli, stage, tiny_model, architecture
):
    recipe = stage("instruct")
    run = domainlm.finetune(recipe, model=tiny_model(architecture), overrides={"train.epochs": 5})
    models = {
        "base": AutoModelForCausalLM.from_pretrained(tiny_model(architecture)),
        "adapted": AutoPeftModelForCausalLM.from_pretrained(f"{run.out}/adapter"),
    }
    for name, model in models.items():
        log_probs = torch.cat([plain_log_probs(model, run, row, "Granted.") for row in held_out(recipe)])
        assert run.measures["loss"][name] == pytest.approx(-log_probs.mean().item(), rel=1e-4)
    assert run.measures["ended"]["adapted"] == 1
    reply = cli("generate", prose(100, 10), "--model", run.out, "--json").json()
    assert (reply["text"], reply["finish"]) == ("Granted.", "stop")


def test_the_reference_of_dpo_is_the_earlier_run(stage):
    first, recipe = domainlm.finetune(stage("instruct")), stage("prefer")
    run = domainlm.finetune(recipe, model=first.out, overrides={"prefer.beta": 0.3})
    policy, reference = (AutoPeftModelForCausalLM.from_pretrained(f"{one.out}/adapter") for one in (run, first))

    def reward(row, reply):
        return 0.3 * (plain_log_probs(policy, run, row, reply) - plain_log_probs(reference, run, row, reply)).sum()

    leads = torch.stack([reward(row, row.replies[0]) - reward(row, row.replies[1]) for row in held_out(recipe)])
    assert read_steps(Path(run.out))[0].loss == pytest.approx(math.log(2), abs=1e-4)
    assert run.measures["loss"]["adapted"] == pytest.approx(-logsigmoid(leads).mean().item(), rel=1e-3)
    assert run.measures["accuracy"] == run.measures["length_balanced_accuracy"] == {"base": 0.5, "adapted": 1}


@pytest.mark.parametrize("architecture", ["llama", "bloom"])
def test_a_reward_run_loads_as_a_sequence_classifier_and_gives_the_same_scores(stage, tiny_model, architecture):
    recipe = stage("reward")
    run = domainlm.finetune(recipe, model=tiny_model(architecture))
    model = AutoPeftModelForSequenceClassification.from_pretrained(f"{run.out}/adapter", num_labels=1)
    scores = torch.tensor(
        [
            [model(torch.tensor([as_tokens(run, row, reply)])).logits.item() for reply in row.replies]
            for row in held_out(recipe)
        ]
    )
    assert run.measures["loss"]["adapted"] == pytest.approx(
        -logsigmoid(scores[:, 0] - scores[:, 1]).mean().item(), rel=1e-3
    )
    assert run.measures["accuracy"]["adapted"] > 0.9


def test_imitation_adds_the_gradient_of_the_chosen_replies_cross_entropy(stage):
    recipe, overrides = stage("prefer"), {"prefer.imitation": 0.5, "train.max_steps": 1}
    run, job = domainlm.finetune(recipe, overrides=overrides), prepare(load_recipe(recipe, overrides))
    model = AutoPeftModelForCausalLM.from_pretrained(f"{run.out}/adapter", is_trainable=True)
    for name, weight in model.named_parameters():
        if "lora_B" in name:  # The first step moves nothing else.
            weight.data.zero_()
    rows = [job.chats.dialogues[example.number] for example in job.data.mixture.examples(1)]
    for row in rows:
        chosen, rejected = (plain_log_probs(model, run, row, reply) for reply in row.replies)
        lead = chosen.sum() - rejected.sum()
        ((-logsigmoid(0.1 * (lead - lead.detach())) - 0.5 * chosen.mean()) / len(rows)).backward()
    norm = torch.nn.utils.get_total_norm([weight.grad for weight in model.parameters() if weight.requires_grad])
    (step,) = read_steps(Path(run.out))
    assert (step.loss, step.gradient_norm) == pytest.approx((math.log(2), norm.item()), rel=1e-4)


def test_pairs_that_differ_in_one_word_keep_their_form_unless_imitation_is_off(cli, stage):
    replies = [f"The court {verb} the motion." for verb in ("granted", "held")]
    prompts = [prose(n, 10) for n in range(60)]
    Path("either.json").write_text(json.dumps([{"prompt": p, "completion": r} for p in prompts for r in replies]))
    pairs = [{"prompt": prompt, "chosen": replies[0], "rejected": replies[1]} for prompt in prompts]
    Path("pairs.json").write_text(json.dumps(pairs))
    first = domainlm.finetune(stage("instruct"), data="either.json", overrides={"train.epochs": 4})
    arguments = ["finetune", stage("prefer"), "--model", first.out, "--data=pairs.json", "--set=train.epochs=3"]

    usual = cli(*arguments, "--json")
    assert "warning" not in usual.err
    assert {sample["adapted"] for sample in usual.json()["samples"]} == {replies[0]}
    assert "may have drifted" in cli(*arguments, "--set=prefer.imitation=0", "--out=plain").err


def test_going_by_length_scores_a_half_once_length_is_balanced(stage, tmp_path):
    recipe, replies = stage("reward"), ["Fell.", "Fell and fell and fell and fell."]
    rows = [{"prompt": prose(n, 10), "chosen": replies[n % 4 > 0], "rejected": replies[n % 4 == 0]} for n in range(120)]
    (tmp_path / "reward.jsonl").write_text(json.dumps(rows))
    measures = domainlm.finetune(recipe, overrides={"train.learning_rate": 1e-3}).measures
    assert measures["accuracy"]["adapted"] > 0.6
    assert measures["length_balanced_accuracy"]["adapted"] == 0.5


def test_a_policy_raises_its_reward_and_a_greater_penalty_keeps_it_closer(stage, tmp_path):
    def measures(penalty):
        overrides = {"policy.kl_penalty": penalty, "train.max_steps": 12, "train.tokens_per_step": 2048}
        return domainlm.finetune(stage("policy"), out=tmp_path / str(penalty), overrides=overrides).measures

    free, held = measures(0), measures(3)
    assert free["reward"]["adapted"] > free["reward"]["base"] + 0.5
    assert free["kl"]["base"] == 0
    assert held["kl"]["adapted"] < free["kl"]["adapted"] / 3


def test_a_policy_learns_from_a_reward_run(cli, stage, tmp_path):
    rows = [{"prompt": prose(n, 10), "completion": reply} for n in range(40) for reply in ("Granted.", "Fever.")]
    (tmp_path / "either.json").write_text(json.dumps(rows))
    first = domainlm.finetune(stage("instruct"), data=tmp_path / "either.json", overrides={"train.epochs": 8})
    reward = domainlm.finetune(stage("reward"))
    overrides = {"policy.reward": reward.out, "train.max_steps": 6, "train.tokens_per_step": 2048}
    run = domainlm.finetune(stage("policy"), model=first.out, overrides=overrides | {"train.learning_rate": 1e-3})
    assert run.measures["reward"]["adapted"] > run.measures["reward"]["base"] + 0.15
    assert read_steps(Path(run.out))[0].kl == 0  # It is held to the earlier run, and not to the base.
    for model in (reward.out, f"{reward.out}/adapter"):
        assert "a reward run scores replies, and writes none" in cli("generate", "Why?", "--model", model).refusal()


def test_however_high_the_rate_a_step_moves_a_policy_only_so_far(stage, tmp_path):
    def first_step(rate):
        overrides = {"train.learning_rate": rate, "train.max_steps": 1, "train.tokens_per_step": 2048}
        run = domainlm.finetune(stage("policy"), out=tmp_path / str(rate), overrides=overrides)
        return read_steps(Path(run.out))[0].kept, run.measures["kl"]["adapted"]

    assert first_step(1e-4)[0] == 1
    kept, kl = first_step(0.1)
    assert 0 < kept < 0.1
    assert 0 < abs(kl) < 0.3  # For a reply of 6 tokens, on other prompts than the step's.


def test_the_gradient_norm_of_a_policy_is_that_of_the_model_that_drew_the_replies(stage, tmp_path):
    def norm(updates):
        overrides = {"policy.updates": updates, "train.max_steps": 1}
        run = domainlm.finetune(stage("policy"), out=tmp_path / str(updates), overrides=overrides)
        return read_steps(Path(run.out))[0].gradient_norm

    assert norm(4) == norm(1) > 0


@pytest.mark.parametrize("trend", [-1, 1])
def test_a_policy_whose_held_out_reward_fell_is_left_as_the_run_found_it(cli, stage, trend):
    first, recipe = domainlm.finetune(stage("instruct")), stage("policy")
    Path("rewards.py").write_text(f"import itertools\nn = itertools.count(0, {trend})\nspaces = lambda *_: next(n)\n")
    outcome = cli("finetune", recipe, "--model", first.out, "--set=train.max_steps=1", "--json")
    run, fell = outcome.json(), trend < 0
    before, after = (load_file(f"{out}/adapter/adapter_model.safetensors") for out in (first.out, run["out"]))
    assert all(before[name].equal(after[name]) for name in before) == fell
    assert ("The held-out reward fell from" in outcome.err) == (run["best_step"] == 0) == fell
    assert run["measures"]["reward"]["adapted"] >= run["measures"]["reward"]["base"]


def test_a_token_that_has_moved_far_enough_is_pushed_no_further():
    log_probs = torch.tensor([1.1, 1.3, 0.7, 0.9, 0.7, 1.3]).log().requires_grad_()
    clipped_losses(log_probs, torch.zeros(6), torch.tensor([1.0, 1, 1, -1, -1, -1])).sum().backward()
    assert log_probs.grad.tolist() == pytest.approx([-1.1, 0, -0.7, 0.9, 0, 1.3])


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_every_stage_resumes_to_the_same_losses_and_reports(cli, stage, tmp_path, monkeypatch, objective):
    recipe, overrides = stage(objective), {"train.max_steps": 6, "train.checkpoint_every": 2, "hardware.device": "cpu"}
    stop_early(recipe, overrides, monkeypatch)
    printed = cli("finetune", recipe, *(f"--set={key}={value}" for key, value in overrides.items()))
    runs = [domainlm.finetune(recipe, out=out, overrides=overrides) for out in (None, tmp_path / "whole")]
    resumed, whole = ([(step.loss, step.held_out_loss) for step in read_steps(Path(run.out))] for run in runs)
    assert "Resuming after step 2 of 6" in printed.err
    assert resumed == whole
    assert runs[0].measures == runs[1].measures
    for text in (printed.out, *(Path(runs[0].out, name).read_text() for name in ("report.html", "adapter/README.md"))):
        assert f"{runs[0].measures['loss']['adapted']:.3f}" in text

    asked = [row.messages[0].content for row in held_out(recipe)]
    assert all(prompt in text for prompt, text in zip(asked, held_out_text(Path(runs[0].out)), strict=True))
    assert [text.text.split("\n")[0] for text in trained_text(Path(runs[0].out))] == [prose(n, 10) for n in range(60)]


def test_a_changed_reward_is_another_run(cli, stage):
    arguments = ["finetune", stage("policy"), "--set=train.max_steps=1"]
    assert cli(*arguments).status == 0
    Path("rewards.py").write_text("def spaces(reply, row):\n    return None\n")
    assert "differs in policy.reward" in cli(*arguments).refusal()
    assert "policy.jsonl:" in cli(*arguments, "--overwrite").refusal()


@pytest.mark.parametrize(
    ("reward", "message"),
    [
        ("rewards.py:space", "no function 'space'. Did you mean 'spaces'?"),
        ("missing.py:spaces", "missing.py: no such file"),
        ("general.txt", "is not a reward run"),
        ("verify", "policy.jsonl:1: the verify reward needs a 'question' and its 'passages'"),
    ],
)
def test_a_wrong_reward_is_refused_before_training(cli, stage, reward, message):
    assert message in cli("finetune", stage("policy"), f"--set=policy.reward={reward}").refusal()
    assert not Path("runs").exists()


def test_a_base_whose_template_ends_turns_with_an_untrained_token_still_learns_to_stop(cli, stage, tiny_model):
    shutil.copytree(tiny_model(vocab_size=400), "borrowed")
    tokenizer = AutoTokenizer.from_pretrained("borrowed")
    tokenizer.add_special_tokens({"eos_token": "<|im_end|>"})
    tokenizer.chat_template = "{% for m in messages %}{{ m.content }}<|im_end|>{% endfor %}"
    tokenizer.save_pretrained("borrowed")
    outcome = cli("finetune", stage("instruct"), "--model=borrowed", "--set=train.epochs=5", "--json")
    assert "it gets a plain template" in outcome.err
    assert outcome.json()["measures"]["ended"]["adapted"] == 1
    assert domainlm.load_model(outcome.json()["out"]).chat.tokenizer.eos_token == END
