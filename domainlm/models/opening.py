"""From a model's name to the model."""

import re
from pathlib import Path
from typing import Any

from domainlm import settings
from domainlm.models.options import ModelOptions
from domainlm.models.providers import Provider
from domainlm.models.sources import resolve_writer
from domainlm.types import Model


def is_hosted(name: str | Path) -> bool:
    return isinstance(name, str) and bool(re.match(r"[a-z_]{2,}:", name)) and not Path(name).exists()


def check_name(model: str | Path | Model) -> None:
    """Refuse a model that does not exist, without loading it."""
    if isinstance(model, str | Path):
        Provider.parse(str(model)) if is_hosted(model) else resolve_writer(str(model))


def load_model(model: str | Path | Model, **options: Any) -> Model:
    """A hub model, a folder, a run, or a hosted model named `provider:name` or `openai:name@URL`.

    The options are those of `ModelOptions`. A model that is loaded already comes back as it is.
    """
    checked = settings.load(ModelOptions, None, options)
    if not isinstance(model, str | Path):
        return model
    # Each kind takes seconds to import, and needs nothing of the other.
    if is_hosted(model):
        from domainlm.models.hosted import HostedModel

        return HostedModel(str(model), checked)
    from domainlm.models.local import LocalModel

    return LocalModel(str(model), checked)
