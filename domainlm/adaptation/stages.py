"""A planned job as a model and its objective, and how the two are measured before and after training."""

from dataclasses import dataclass
from pathlib import Path

from domainlm.adaptation.planning import Job
from domainlm.models.chat import leading_bos
from domainlm.models.loading import load_base, map_base
from domainlm.train import evaluation
from domainlm.train.adapters import add_adapter
from domainlm.train.learner import Learner
from domainlm.train.objectives import Assessment, Imitation, Objective
from domainlm.train.policy import Policy, Task
from domainlm.train.preferences import DirectPreference, Ranking
from domainlm.train.replies import Writer
from domainlm.train.schedule import Schedule
from domainlm.train.sharding import shard
from domainlm.train.team import ALONE, Team
from domainlm.types import Request

REPLIES, SHOWN = 8, 3
SPARE_TOKENS, MAX_REPLY_TOKENS = 32, 512


def load_learner(job: Job, team: Team = ALONE) -> Learner:
    recipe = job.recipe
    if job.fit.sharded:
        base = shard(map_base(job.source), job.hardware, team)
    else:
        base = load_base(job.source, job.hardware, four_bit=recipe.method == "qlora")
    model = add_adapter(base, job.source, recipe.lora, recipe.train.seed, with_head=recipe.objective == "reward")
    return Learner(model, leading_bos(job.tokenizer), job.fit, team)


def make_objective(learner: Learner, job: Job) -> Objective:
    recipe, order = job.recipe, job.data.mixture
    if recipe.objective == "prefer":
        assert isinstance(order, Schedule)
        return DirectPreference(learner, order, job.data.examples, recipe.prefer, Path(job.plan.out))
    if job.reward and job.chats:
        judge, rows = job.reward.load(job.hardware, job.fit.micro_batch_tokens), job.chats.dialogues
        task = Task(lambda row: rows[row].messages, lambda numbers, replies: judge([rows[n] for n in numbers], replies))
        return Policy(Writer(learner, job.chats.talk, job.chats.memory), order, task, recipe.policy, recipe.train.seed)
    return (Ranking if recipe.objective == "reward" else Imitation)(learner, order)


@dataclass(frozen=True)
class Measurement:
    assessment: Assessment
    figures: dict[str, float]
    bits: dict[str, float]
    completions: dict[str, str]


def measure(objective: Objective, job: Job, name: str) -> Measurement:
    learner, label = objective.learner, f"Measuring the {name} model on"
    assessment = objective.assess(job.data.examples, f"{label} held-out data")
    bits = {}
    for kind, pieces in job.data.held_out.items():
        is_known = kind == "domain" and isinstance(objective, Imitation)
        nats = assessment.losses if is_known else evaluation.losses(learner, pieces, f"{label} {kind} text")
        bits[kind] = evaluation.bits_per_byte(nats, pieces, job.tokenizer)
    if job.recipe.objective == "pretrain":
        completions = evaluation.complete(learner, job.data.held_out["domain"], job.tokenizer)
        return Measurement(assessment, {}, bits, completions)
    completions, figures = ({}, {}) if job.recipe.objective == "reward" else _reply(learner, job)
    return Measurement(assessment, {"loss": assessment.loss()} | assessment.figures | figures, bits, completions)


def _reply(learner: Learner, job: Job) -> tuple[dict[str, str], dict[str, float]]:
    """The likeliest replies to a few held-out prompts, and the share of them that end by themselves."""
    assert job.chats
    chosen = sorted(job.data.examples, key=lambda example: len(example.pieces[0].targets))[:REPLIES]
    most = min(2 * len(chosen[-1].pieces[0].targets) + SPARE_TOKENS, MAX_REPLY_TOKENS)
    most = job.recipe.policy.max_tokens if job.reward else most
    prompts = [job.chats.dialogues[example.number].messages for example in chosen]
    writer = Writer(learner, job.chats.talk, job.chats.memory)
    written = learner.team.divide(chosen, lambda share: writer.write([Request(prompts[n], most) for n in share]))
    shown = {prompt[-1].content: one.text for prompt, one in zip(prompts[:SHOWN], written, strict=False)}
    return shown, {"ended": sum(one.ended for one in written) / len(written)}
