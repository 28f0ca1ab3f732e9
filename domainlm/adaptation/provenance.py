"""The text behind a finished run. A run holds none of it, so it is read again from the sources that the run names."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

from domainlm.adaptation import data, examples
from domainlm.adaptation.dialogue_files import Dialogues, open_dialogues
from domainlm.adaptation.dialogues import Dialogue
from domainlm.adaptation.recipe import Recipe
from domainlm.artifacts import read_manifest
from domainlm.corpus import Corpus, general_instructions
from domainlm.errors import InputError
from domainlm.models.loading import load_skeleton, load_tokenizer, padding_token
from domainlm.models.sources import resolve
from domainlm.progress import log
from domainlm.train.conversations import open_talk
from domainlm.train.evaluation import text_of
from domainlm.train.splitting import sample
from domainlm.types import Document


def held_out_text(run: Path, trust_remote_code: bool = False) -> list[str]:
    """The passages of domain text that the run was measured on, and never trained on."""
    recipe, identity = _open(run)
    source = resolve(str(run), trust_remote_code)  # Never the manifest's: the run may be a stranger's.
    tokenizer = load_tokenizer(source)
    skeleton = load_skeleton(source)
    if recipe.objective == "pretrain":
        corpora = _corpora(run, recipe, identity, "data")
        _, held = data.split(recipe, data.encode(corpora, tokenizer, padding_token(skeleton)))
        pieces = sample(held, recipe.train.row_length, recipe.held_out.tokens)
        return [text_of(piece.tokens.tolist(), tokenizer) for piece in pieces]
    talk = open_talk(source, skeleton.config, tokenizer, recipe.train.sequence_length)
    held_out = examples.split(recipe, _dialogues(run, recipe, identity), talk).held_out()
    return [text_of([one.pieces[0].before, *one.pieces[0].tokens.tolist()], tokenizer) for one in held_out]


def trained_text(run: Path) -> Iterator[Document]:
    """The documents of this run and of the runs that it continues, cleaned as they were for training.

    Replay, general instructions and the held-out share are among them. Every source is checked before any is given.
    """
    return chain(*(_text(stage, *_open(stage)) for stage in _stages(run)))


def _text(run: Path, recipe: Recipe, identity: Mapping[str, Any]) -> Iterator[Document]:
    if recipe.objective != "pretrain":
        return map(_as_document, _dialogues(run, recipe, identity))
    corpora = _corpora(run, recipe, identity, "data", "replay.data")
    section = recipe.comprehension.model_dump(exclude_unset=True)
    with _reading(run):
        general = [general_instructions(item.source, recipe.domain, section) for item in recipe.data]
    return chain(*(one.documents() for one in corpora), *general)


def _as_document(dialogue: Dialogue) -> Document:
    text = "\n\n".join([*(message.content for message in dialogue.messages), *dialogue.replies])
    return Document(dialogue.place, text, dialogue.place.rpartition(":")[0])


def _open(run: Path) -> tuple[Recipe, dict[str, Any]]:
    if not (manifest := read_manifest(run, "run")):
        raise InputError(f"{run}: not a domainlm run, so its text is unknown. Give a folder that finetune wrote.")
    return Recipe.model_validate(manifest["settings"]), manifest["identity"]


def _stages(run: Path) -> list[Path]:
    recipe, identity = _open(run)
    base = resolve(str(run)).base
    if base in (recipe.model, str(Path(recipe.model).resolve())):
        return [run]
    earlier = resolve(recipe.model) if Path(recipe.model).exists() else None
    if not (earlier and earlier.adapter and earlier.fingerprint() == identity["model"]):
        raise InputError(f"{run}: it continues {recipe.model}, which is gone or has changed. Put that run back.")
    return [*_stages(earlier.adapter.parent), run]


def _corpora(run: Path, recipe: Recipe, identity: Mapping[str, Any], *keys: str) -> list[Corpus]:
    with _reading(run):
        corpora = data.open_corpora(recipe, keys)
    for key, fingerprint in data.fingerprints(corpora).items():
        _check(run, key, fingerprint == identity[key][:2])  # Those of any lessons follow.
    return list(corpora.values())


def _dialogues(run: Path, recipe: Recipe, identity: Mapping[str, Any]) -> Dialogues:
    with _reading(run):
        dialogues = open_dialogues(recipe)
    _check(run, "data", dialogues.fingerprint == identity["data"])
    return dialogues


@contextmanager
def _reading(run: Path) -> Iterator[None]:
    def is_news(record: logging.LogRecord) -> bool:
        return record.levelno < logging.WARNING  # finetune has named the files and rows that it left out.

    log.addFilter(is_news)
    try:
        yield
    except InputError as error:
        raise InputError(f"{run}: its text cannot be read again. {error}") from None
    finally:
        log.removeFilter(is_news)


def _check(run: Path, key: str, is_same: bool) -> None:
    if not is_same:
        raise InputError(f"{run}: the text of its '{key}' has changed since it was trained. Put that text back.")
