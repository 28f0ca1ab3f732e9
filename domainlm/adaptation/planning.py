"""All that can be checked and decided before any weights are loaded."""

from dataclasses import dataclass, replace
from pathlib import Path

from transformers import PreTrainedModel, PreTrainedTokenizerBase

from domainlm.adaptation.data import Data, SourceUse, prepare_data
from domainlm.adaptation.dialogue_files import Dialogues, open_dialogues
from domainlm.adaptation.examples import prepare_examples
from domainlm.adaptation.fitting import Devices, choose_fit, find_devices
from domainlm.adaptation.recipe import Recipe
from domainlm.adaptation.rewards import Reward, find_reward
from domainlm.artifacts import read_manifest
from domainlm.errors import InputError
from domainlm.models.hardware import Hardware
from domainlm.models.loading import context_length, load_skeleton, load_tokenizer, padding_token
from domainlm.models.sources import ModelSource, resolve
from domainlm.progress import log
from domainlm.train import fast
from domainlm.train.conversations import Talk, open_talk
from domainlm.train.learner import Fit
from domainlm.train.memory import Footprint
from domainlm.train.settings import LoraSettings

# The sections that only one objective reads.
SECTIONS = {"replay": "pretrain", "comprehension": "pretrain", "prefer": "prefer", "policy": "policy"}


@dataclass(frozen=True)
class Plan:
    out: str
    model: str
    objective: str
    method: str
    hardware: str
    devices: int
    parallel: str | None
    """`ddp` or `fsdp`, on several devices."""
    fast_path: bool
    adapter_parameters: int
    steps: int
    tokens: int
    micro_batch_tokens: int
    activation_checkpointing: bool
    peak_memory_bytes: int
    """An estimate, for each device."""
    memory_limit_bytes: int
    sources: list[SourceUse]


@dataclass(frozen=True)
class Chats:
    """What every objective but pretraining has."""

    dialogues: Dialogues
    talk: Talk
    memory: int
    """For writing replies, while no activations are held."""


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    source: ModelSource
    tokenizer: PreTrainedTokenizerBase
    hardware: Hardware
    data: Data
    fit: Fit
    plan: Plan
    chats: Chats | None
    reward: Reward | None


def prepare(recipe: Recipe, devices: Devices | None = None) -> Job:
    """The quick checks come first, so that a mistake shows before a large corpus is read."""
    devices = devices or find_devices(recipe.hardware)
    source = resolve(recipe.model, recipe.trust_remote_code)
    if source.adapter:
        recipe = _continue_from(source.adapter, recipe)
    skeleton, tokenizer = load_skeleton(source), load_tokenizer(source)
    recipe = _with_lengths(recipe, context_length(skeleton.config))
    _check_tokenizer(recipe, skeleton, tokenizer)

    reward = find_reward(recipe.policy.reward, recipe.trust_remote_code) if recipe.objective == "policy" else None
    footprint, fit = choose_fit(recipe, _footprint(recipe, skeleton, devices, reward), devices)

    if recipe.objective == "pretrain":
        chats, data = None, prepare_data(recipe, tokenizer, padding_token(skeleton))
    else:
        talk = open_talk(source, skeleton.config, tokenizer, recipe.train.sequence_length)
        chats = Chats(open_dialogues(recipe), talk, round((devices.limit - footprint.fixed) / 2))
        data = prepare_examples(recipe, chats.dialogues, chats.talk, padding_token(skeleton))
    _warn_of_settings(recipe, devices)
    plan = Plan(
        out=str(recipe.out),
        model=recipe.model,
        objective=recipe.objective,
        method=recipe.method,
        hardware=str(devices),
        devices=devices.count,
        parallel=None if devices.count == 1 else "fsdp" if fit.sharded else "ddp",
        fast_path=fast.supports(skeleton.config),
        adapter_parameters=footprint.adapter_parameters(),
        steps=data.mixture.steps,
        tokens=data.mixture.tokens,
        micro_batch_tokens=fit.micro_batch_tokens,
        activation_checkpointing=fit.activation_checkpointing,
        peak_memory_bytes=footprint.peak(fit),
        memory_limit_bytes=devices.limit,
        sources=data.sources,
    )
    return Job(recipe, source, tokenizer, devices.hardware, data, fit, plan, chats, reward)


def _footprint(recipe: Recipe, skeleton: PreTrainedModel, devices: Devices, reward: Reward | None) -> Footprint:
    length = recipe.train.row_length if recipe.objective == "pretrain" else recipe.train.sequence_length
    rows = 2 if recipe.objective in ("prefer", "reward") else 1
    whole = Footprint(
        skeleton, recipe.lora, recipe.method == "qlora", length, devices.hardware, devices.held, rows=rows
    )
    if not reward:
        return whole
    # A policy also holds what scores its replies, and the adapter as the run and as the step found it.
    return replace(whole, already_held=devices.held + reward.memory(devices.hardware) + 8 * whole.adapter_parameters())


def _warn_of_settings(recipe: Recipe, devices: Devices) -> None:
    for section, objective in SECTIONS.items():
        if section in recipe.model_fields_set and recipe.objective != objective:
            log.warning(f"'{section}' is for the objective {objective}, and does nothing in {recipe.objective}.")
    enough = devices.count * recipe.train.row_length
    if recipe.objective == "pretrain" and recipe.train.tokens_per_step < enough:
        log.warning(
            f"A step has less than a full sequence for each of {devices.count} devices, so some may stand idle. "
            f"A new run would go faster with --set train.tokens_per_step={enough}."
        )


def _continue_from(adapter: Path, recipe: Recipe) -> Recipe:
    """A later stage goes on training the earlier one's adapter, so one adapter holds both."""
    run = adapter.parent
    if not (manifest := read_manifest(run)):
        raise InputError(f"{recipe.model}: this adapter is not from a domainlm run. Merge it into its base first.")
    if run.resolve() == Path(str(recipe.out)).resolve():
        raise InputError(f"{run}: a run cannot be both the model and the output. Choose another --out.")
    earlier = {"lora": LoraSettings(**manifest["settings"]["lora"]), "method": manifest["settings"]["method"]}
    if any(getattr(recipe, key) != value for key, value in earlier.items()):
        log.warning(f"The adapter of {run} goes on training, so its 'method' and 'lora' settings hold.")
    return recipe.model_copy(update=earlier)


def _with_lengths(recipe: Recipe, context: int | None) -> Recipe:
    """A length that the recipe leaves out gives way to the model and to the other length. One that it sets does not."""
    train, given = recipe.train, recipe.train.model_fields_set
    length, step = train.sequence_length, train.tokens_per_step
    if context and length > context:
        if "sequence_length" in given:
            raise InputError(
                f"train.sequence_length is {length:,}, but the context of {recipe.model} is {context:,} tokens. "
                f"Use --set train.sequence_length={context} or less."
            )
        length = context
    if "tokens_per_step" not in given:
        step = max(step, length)
    elif step < length and "sequence_length" in given and recipe.objective == "pretrain":
        log.warning(f"A step has {step:,} tokens, so no sequence reaches {length:,}. Raise train.tokens_per_step.")
    lengths = {"sequence_length": length, "tokens_per_step": step}
    return recipe.model_copy(update={"train": train.model_copy(update=lengths)})


def _check_tokenizer(recipe: Recipe, skeleton: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> None:
    if tokenizer.eos_token_id is None:
        raise InputError(f"{recipe.model}: its tokenizer has no EOS token to end documents with. Give it one.")
    if max(tokenizer.vocab_size, tokenizer.eos_token_id + 1) > len(skeleton.get_input_embeddings().weight):
        raise InputError(f"{recipe.model}: its tokenizer has more tokens than its weights. Use the two that match.")
