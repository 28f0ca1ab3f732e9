"""The data of a later stage: whole examples, of which none is ever cut to fit."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from domainlm.adaptation import data
from domainlm.adaptation.data import Data, SourceUse
from domainlm.adaptation.dialogue_files import Dialogues
from domainlm.adaptation.dialogues import Dialogue
from domainlm.adaptation.recipe import Recipe
from domainlm.corpus.cleaning import digest
from domainlm.errors import InputError
from domainlm.models.chat import TooLong
from domainlm.progress import log, progress, warn_of
from domainlm.train.conversations import Examples, Talk, cached_examples
from domainlm.train.packing import Example, Piece
from domainlm.train.schedule import Numbers, Schedule, hold_out
from domainlm.train.splitting import sample


@dataclass(frozen=True)
class Split:
    examples: Examples
    sizes: Numbers
    """The tokens that each example counts for."""
    held: Numbers

    def held_out(self) -> list[Example]:
        return [self.examples[item] for item in self.held]


def split(recipe: Recipe, dialogues: Dialogues, talk: Talk) -> Split:
    def encode() -> Iterator[tuple[Example, int]]:
        with progress("Tokenising", sum(dialogues.counts)) as advance:
            for number, dialogue in enumerate(dialogues):
                yield Example(_pieces(recipe, dialogue, talk), number), _digest(dialogue)
                advance()

    policy = recipe.policy if recipe.objective == "policy" else None
    examples = cached_examples(encode, (dialogues.fingerprint, recipe.objective, policy and policy.max_tokens), talk)
    sizes = policy.replies * (examples.lengths + policy.max_tokens) if policy else examples.lengths
    tokens = min(recipe.held_out.share * sizes.sum(), recipe.held_out.tokens)
    return Split(examples, sizes, hold_out(examples.digests, sizes, tokens))


def _digest(dialogue: Dialogue) -> int:
    words = [word for message in dialogue.messages if message.role == "user" for word in message.content.split()]
    return digest(" ".join(words).lower())


def _pieces(recipe: Recipe, dialogue: Dialogue, talk: Talk) -> list[Piece]:
    """None at all, if the example is too long."""
    try:
        match recipe.objective:
            case "instruct":
                return talk.every_reply(dialogue.whole)
            case "prefer" | "reward":
                return [talk.reply(dialogue.messages, reply) for reply in dialogue.replies]
        return [talk.prompt(dialogue.messages, recipe.policy.max_tokens)]
    except TooLong:
        return []
    except InputError as error:
        raise InputError(f"{dialogue.place}: {error}") from None


def prepare_examples(recipe: Recipe, dialogues: Dialogues, talk: Talk, padding_token: int | None) -> Data:
    parts, names = split(recipe, dialogues, talk), [item.source for item in recipe.data]
    numbers, sizes = parts.examples.numbers, parts.sizes
    source_of = np.cumsum(dialogues.counts).searchsorted(numbers, "right")
    too_long = np.array(dialogues.counts) - np.bincount(source_of, minlength=len(names))
    is_held = np.isin(np.arange(len(numbers)), parts.held)
    trained = [np.flatnonzero((source_of == n) & ~is_held) for n in range(len(names))]

    limit = f"train.sequence_length, {recipe.train.sequence_length:,} tokens"
    for name, count, long, items in zip(names, dialogues.counts, too_long, trained, strict=True):
        if long == count:
            raise InputError(f"{name}: every example is longer than {limit}. Raise it.")
        if not (len(items) and len(parts.held)):
            raise InputError(f"{name}: it has too few prompts to train on some and measure on others. Give more.")
    warn_of([fault for faults in dialogues.faults for fault in faults], "rows are left out")
    if too_long.any():
        first = dialogues[int(np.setdiff1d(np.arange(sum(dialogues.counts)), numbers)[0])].place
        log.warning(f"Left out as longer than {limit}: {too_long.sum():,} of the examples, first {first}.")

    totals = [int(sizes[items].sum()) for items in trained]
    schedule = Schedule(parts.examples, sizes, trained, data.weights(recipe, totals), recipe.train)
    used = np.bincount(source_of[schedule.order], sizes[schedule.order], len(names))
    held_sizes = np.bincount(source_of[parts.held], sizes[parts.held], len(names))
    uses = [
        SourceUse(
            name,
            "domain",
            len(trained[n]),
            int(used[n]),
            float(used[n] / totals[n]),
            int(held_sizes[n]),
            int(too_long[n]),
            len(dialogues.faults[n]),
        )
        for n, name in enumerate(names)
    ]

    corpora = data.open_corpora(recipe, ["held_out.general"])
    general = sample(
        data.encode(corpora.values(), talk.chat.tokenizer, padding_token),
        recipe.train.row_length,
        recipe.held_out.tokens,
    )
    held = parts.held_out()
    # Of a pair, only the chosen reply is text that the model should predict.
    domain = [piece for example in held for piece in example.pieces[: None if recipe.objective == "instruct" else 1]]
    fingerprints = {"data": dialogues.fingerprint, "chat_template": talk.chat.tokenizer.chat_template}
    return Data(schedule, {"domain": domain, "general": general}, held, uses, fingerprints | data.fingerprints(corpora))
