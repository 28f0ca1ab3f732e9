"""What a model's name stands for: a hub model, a folder, or a run on top of either."""

import json
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from huggingface_hub import errors as hub_errors
from huggingface_hub import hf_hub_download

from domainlm import files
from domainlm.artifacts import read_manifest
from domainlm.errors import InputError, first_line

ADAPTER, ADAPTER_CONFIG, ADAPTER_WEIGHTS = "adapter", "adapter_config.json", "adapter_model.safetensors"
CLASSIFIER = "SEQ_CLS"  # The task of a reward model's adapter, as peft calls it.
MERGED = "merged model"


@dataclass(frozen=True)
class ModelSource:
    base: str
    """A hub name, or an absolute path."""
    revision: str | None = None
    """The hub commit, so that every file comes from the same one."""
    adapter: Path | None = None
    four_bit: bool = False
    """Whether the adapter was trained on a 4-bit base."""
    trust_remote_code: bool = False

    def fingerprint(self) -> str:
        """Changes when the weights, the configuration or the tokenizer do."""
        folders = [None if self.revision else Path(self.base), self.adapter]
        paths = [path for folder in folders if folder for path in sorted(folder.iterdir())]
        content = [files.fingerprint_file(path) for path in paths if path.suffix in (".json", ".safetensors")]
        return files.fingerprint(self.revision, content)

    def fingerprint_as_loaded(self, chat_template: object, dtype: object, four_bit: bool) -> str:
        """Changes when the model's replies would."""
        return files.fingerprint(self.fingerprint(), chat_template, dtype, four_bit)


def resolve(name: str, trust_remote_code: bool = False) -> ModelSource:
    """Find a model without loading its weights."""
    folder = Path(name).expanduser().absolute()
    manifest = read_manifest(folder)
    if manifest and manifest["kind"] == MERGED:
        if not manifest["complete"]:
            raise InputError(f"{name}: this export did not finish. Run its export command again.")
    elif manifest:
        if manifest["kind"] != "run":
            raise InputError(f"{name}: this is a {manifest['kind']}, not a model. Give a hub name, a folder or a run.")
        if not manifest["complete"]:
            raise InputError(f"{name}: this run did not finish. Run its finetune command again to resume it.")
        source = resolve(str(folder / ADAPTER), trust_remote_code)
        return replace(source, four_bit=manifest["settings"]["method"] == "qlora")
    if (folder / ADAPTER_CONFIG).is_file():
        if not (folder / ADAPTER_WEIGHTS).is_file():
            raise InputError(f"{name}: no {ADAPTER_WEIGHTS}. Save the adapter as safetensors.")
        config = _adapter_config(folder)
        source = _resolve_base(config["base_model_name_or_path"], config.get("revision"))
        return replace(source, adapter=folder, trust_remote_code=trust_remote_code)
    return replace(_resolve_base(name), trust_remote_code=trust_remote_code)


def resolve_writer(name: str, trust_remote_code: bool = False) -> ModelSource:
    """Find a model that is to write or predict text."""
    source = resolve(name, trust_remote_code)
    if source.adapter and _adapter_config(source.adapter).get("task_type") == CLASSIFIER:
        raise InputError(f"{name}: a reward run scores replies, and writes none. Use a run that it guided.")
    return source


def _adapter_config(folder: Path) -> Any:
    try:
        config = json.loads((folder / ADAPTER_CONFIG).read_bytes())
    except ValueError:
        config = None
    if not (isinstance(config, dict) and config.get("base_model_name_or_path")):
        raise InputError(f"{folder / ADAPTER_CONFIG}: it names no base model. Get a whole copy.")
    return config


def _resolve_base(name: str, revision: str | None = None) -> ModelSource:
    folder = Path(name).expanduser()
    if (folder / "config.json").is_file():
        return ModelSource(str(folder.resolve()))
    if folder.exists():
        raise InputError(f"{name}: not a model, as it holds no config.json. Give a hub name, a model folder or a run.")
    try:
        snapshot = Path(hf_hub_download(name, "config.json", revision=revision)).parent
    except hub_errors.HFValidationError:
        cause = "no such model folder. Check the path"
    except hub_errors.GatedRepoError:
        cause = f"this model is gated. Accept its terms at https://huggingface.co/{name}, then run 'hf auth login'"
    except hub_errors.RepositoryNotFoundError:
        cause = "no such model on the hub or on disk. Check the name; for a private model, run 'hf auth login'"
    except hub_errors.LocalEntryNotFoundError:
        cause = "no such model on disk, and the hub did not serve it. Check the name, your access and your connection"
    except hub_errors.EntryNotFoundError:
        cause = "this hub repository has no config.json. Name a transformers model"
    except hub_errors.HfHubHTTPError as error:
        cause = f"the hub did not serve this model ({first_line(error)}). Check the name and try again"
    else:
        return ModelSource(name, revision=snapshot.name)
    raise InputError(f"{name}: {cause}.")
