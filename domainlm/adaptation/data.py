"""A recipe's sources as tokens: what is trained on, in what mix, and what is measured on."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from transformers import PreTrainedTokenizerBase

from domainlm import corpus
from domainlm.adaptation.comprehension import as_lessons
from domainlm.adaptation.recipe import Recipe
from domainlm.corpus import Corpus
from domainlm.errors import InputError
from domainlm.models.chat import leading_bos
from domainlm.progress import log
from domainlm.train.mixture import MAX_REPLAY_EPOCHS, Mixture, allot, apportion
from domainlm.train.packing import Example, Piece
from domainlm.train.schedule import Schedule
from domainlm.train.splitting import hold_out, sample, without_repeats
from domainlm.train.tokens import Spans, tokenize

# In this order, no document that is measured is trained on as replay.
CORPORA = ("data", "held_out.general", "replay.data")
MIN_TOKENS = 16
# More is set aside than is measured, so that the windows come from many documents.
HELD_PER_MEASURED = 4


@dataclass(frozen=True)
class SourceUse:
    source: str
    role: str
    """`domain` or `replay`."""
    documents: int
    tokens: int
    """How many the run trains on, repeats included."""
    epochs: float
    held_out_tokens: int
    too_long: int = 0
    """Examples that were left out, as were the `malformed`."""
    malformed: int = 0


@dataclass(frozen=True)
class Data:
    mixture: Mixture | Schedule
    held_out: dict[str, list[Piece]]
    """For `domain` and for `general`."""
    examples: list[Example]
    """What the objective is assessed on."""
    sources: list[SourceUse]
    fingerprints: dict[str, object]


def open_corpora(recipe: Recipe, keys: Collection[str] = CORPORA) -> dict[str, Corpus]:
    """The recipe's corpora under these keys, built or from the cache."""
    return {
        key: corpus.prepare_together(names, recipe.domain if key == "data" else None)
        for key, names in _names(recipe).items()
        if key in keys and names
    }


def open_lessons(recipe: Recipe) -> list[Corpus | None]:
    """For each domain source, its corpus if that is to be trained on as reading comprehension."""
    section = recipe.comprehension.model_dump(exclude_unset=True)
    return [corpus.prepare_lessons(item.source, recipe.domain, section) for item in recipe.data]


def fingerprints(corpora: Mapping[str, Corpus], taught: Sequence[Corpus | None] = ()) -> dict[str, object]:
    lessons = [one.comprehension.fingerprint for one in taught if one and one.comprehension]
    return {key: [one.fingerprint, one.kept_by_source, *lessons * (key == "data")] for key, one in corpora.items()}


def encode(corpora: Iterable[Corpus], tokenizer: PreTrainedTokenizerBase, padding_token: int | None) -> list[Spans]:
    """The tokens of each source, without the documents that an earlier one has."""
    encoded = [
        spans
        for one in corpora
        for spans in tokenize(one.documents, one.fingerprint, tokenizer).split(one.kept_by_source)
    ]
    return without_repeats([_opened(spans, tokenizer, padding_token) for spans in encoded])


def _opened(spans: Spans, tokenizer: PreTrainedTokenizerBase, padding_token: int | None) -> Spans:
    if padding_token == tokenizer.eos_token_id and leading_bos(tokenizer) is None:
        # The padding token's embedding may be all zeros, and a sequence that opens with it overflows the gradient.
        # So each document opens with its own first token, which is then no target.
        return replace(spans, starts=spans.starts + 1)
    return spans


def split(recipe: Recipe, domain: Sequence[Spans]) -> tuple[Sequence[Spans], Sequence[Spans]]:
    """Of each domain source, what is trained on and what is held out."""
    share = min(recipe.held_out.share, HELD_PER_MEASURED * recipe.held_out.tokens / sum(s.size for s in domain))
    trained, held = zip(*(hold_out(spans, max(round(share * spans.size), 2)) for spans in domain), strict=True)
    return trained, held


def _names(recipe: Recipe) -> dict[str, list[str]]:
    replay = recipe.replay.data if recipe.replay.share else []
    return dict(zip(CORPORA, ([item.source for item in recipe.data], [recipe.held_out.general], replay), strict=True))


def prepare_data(recipe: Recipe, tokenizer: PreTrainedTokenizerBase, padding_token: int | None) -> Data:
    names, _, replay_names = _names(recipe).values()
    corpora = open_corpora(recipe)
    distinct = encode(corpora.values(), tokenizer, padding_token)
    for name, spans in zip([*names, recipe.held_out.general, *replay_names], distinct, strict=True):
        if spans.size < MIN_TOKENS:
            cause = "is too short to use" if len(spans) else "only repeats the text of another source"
            raise InputError(f"{name}: {cause}. Give more text, or leave it out.")
    domain, general, replay = distinct[: len(names)], distinct[len(names)], distinct[len(names) + 1 :]

    trained, held = split(recipe, domain)
    taught = open_lessons(recipe)
    trained = [
        _opened(as_lessons(one, spans, its_held, tokenizer), tokenizer, padding_token) if one else spans
        for one, spans, its_held in zip(taught, trained, held, strict=True)
    ]
    quotas = _quotas(recipe, [spans.size for spans in trained], replay)

    roles = ["domain"] * len(trained) + ["replay"] * len(replay)
    held_sizes = [spans.size for spans in held] + [0] * len(replay)
    rows = zip([*names, *replay_names], roles, [*trained, *replay], quotas, held_sizes, strict=True)
    measured = {
        kind: sample(sources, recipe.train.row_length, recipe.held_out.tokens)
        for kind, sources in (("domain", held), ("general", [general]))
    }
    return Data(
        Mixture([*trained, *replay], quotas, recipe.train),
        measured,
        [Example([piece]) for piece in measured["domain"]],
        [SourceUse(name, role, len(spans), quota, quota / spans.size, n) for name, role, spans, quota, n in rows],
        fingerprints(corpora, taught),
    )


def weights(recipe: Recipe, sizes: Sequence[int]) -> Sequence[float]:
    return [item.weight or 1 for item in recipe.data] if any(item.weight for item in recipe.data) else sizes


def _quotas(recipe: Recipe, sizes: list[int], replay: list[Spans]) -> list[int]:
    replay_sizes = [spans.size for spans in replay]
    quotas, replayed = allot(sizes, weights(recipe, sizes), sum(replay_sizes), recipe.replay.share, recipe.train)
    if not replay:
        return quotas
    if replayed == MAX_REPLAY_EPOCHS * sum(replay_sizes):
        share = replayed / (replayed + sum(quotas))
        log.warning(
            f"Replay is lowered from {recipe.replay.share:.0%} to {100 * share:.2g}% of the tokens, so that its "
            f"{sum(replay_sizes):,} are seen only {MAX_REPLAY_EPOCHS} times. Supply more with --set replay.data=FOLDER."
        )
    return quotas + apportion(replayed, replay_sizes)
