"""Copies of the bundled files, to edit."""

import shutil
from pathlib import Path

from domainlm import assets
from domainlm.adaptation.recipe import load_recipe
from domainlm.errors import InputError, suggest
from domainlm.prompting.strategy import bundled_strategies


def init(domain: str, folder: str | Path = ".") -> list[Path]:
    """Copy a bundled recipe into `folder`, with its corpora and prompts. The recipe's path comes first.

    A file that is there already is never replaced.
    """
    recipes = assets.bundled("recipes")
    if domain not in recipes:
        raise InputError(f"Unknown domain '{domain}'. {suggest(domain, recipes)}")
    corpora = assets.ROOT / "corpora"
    stems = (domain.partition("-")[0], "general")
    originals = [recipes[domain], *(path for stem in stems for path in sorted(corpora.glob(f"{stem}*")))]
    if (recipe := load_recipe(recipes[domain], None)).objective != "pretrain":
        originals = [recipes[domain], *(Path(item.source) for item in recipe.data)]
    prompts = assets.bundled("prompts")
    originals += [prompts[name] for name, strategy in bundled_strategies().items() if strategy.domain in stems]
    copies = [Path(folder) / original.relative_to(assets.ROOT) for original in originals]
    if copies[0].exists():
        raise InputError(f"{copies[0]}: exists already, and may hold your edits. Choose another folder.")
    written = []
    for original, copy in zip(originals, copies, strict=True):
        if not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            (shutil.copytree if original.is_dir() else shutil.copyfile)(original, copy)
            written.append(copy)
    return written
