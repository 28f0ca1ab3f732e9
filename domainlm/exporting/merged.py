"""A transformers folder with the adapter merged in."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from transformers import PreTrainedModel, PreTrainedTokenizerBase
from transformers.utils import cached_file

from domainlm import artifacts, files
from domainlm.errors import InputError
from domainlm.exporting.chat_templates import plain_template
from domainlm.exporting.results import Export
from domainlm.exporting.weights import DTYPES, Parts, Weights, rounded
from domainlm.models.hardware import Hardware
from domainlm.models.loading import bars_only_if_slow, load_skeleton
from domainlm.models.local import end_tokens
from domainlm.models.sources import MERGED
from domainlm.progress import progress, size
from domainlm.report import render

CONFIG = "config.json"
PLAIN_TEMPLATE = "plain_chat.jinja"
_STAGING = ".partial"


class MergedFolder:
    def __init__(self, out: Path, skeleton: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, dtype: str) -> None:
        if dtype not in DTYPES:
            raise InputError(f"--dtype {dtype}: only GGUF has this. Use --format gguf, or one of {', '.join(DTYPES)}.")
        self.out, self.tokenizer, self.dtype = out, tokenizer, DTYPES[dtype]
        self.size = skeleton.num_parameters() * self.dtype.itemsize

    @contextmanager
    def claim(self, identity: Mapping[str, Any], overwrite: bool) -> Iterator[dict[str, Any] | None]:
        """Hold the output for this process, and give the result of this very export if it is there already."""
        # Tokenizers and shards have no fixed names, so each export lists what it wrote.
        listed = ((artifacts.read_manifest(self.out) or {}).get("result") or {}).get("files", [])
        written = [path.name for path in self.out.glob("*") if path.name in listed]
        with artifacts.claim(self.out, MERGED, [_STAGING, *written]) as self._artifact:
            if earlier := self._artifact.earlier_result(identity, overwrite):
                yield {key: value for key, value in earlier.items() if key != "files"}
                return
            self._require_room()
            self._identity, self._overwrite = identity, overwrite
            yield None

    def stored(self, weights: Weights, name: str) -> torch.Tensor:
        return rounded(weights(name), self.dtype, name)

    def write(self, parts: Parts, weights: Weights, result: Export, run: Mapping[str, Any] | None) -> Export:
        state = self._state(parts, weights)
        self._artifact.begin({"dtype": result.dtype}, self._identity, self._overwrite)
        staging = self.out / _STAGING
        shutil.rmtree(staging, ignore_errors=True)
        try:
            self._save(parts, state, staging)
            files.write(staging / "README.md", render("merged_card.md", export=result, run=run, source=parts.source))
            # Nothing loads a folder with no configuration, so that goes in last.
            names = sorted((path.name for path in staging.iterdir()), key=lambda name: name == CONFIG)
            for name in names:
                # safetensors leaves its files to their owner alone, and a server often runs as another user.
                if name.endswith(".safetensors"):
                    shutil.copymode(staging / CONFIG, staging / name)
                (staging / name).replace(self.out / name)
        finally:
            shutil.rmtree(staging, ignore_errors=True)
        # The folder is made to be shared, so its manifest holds no path.
        self._artifact.finish(asdict(result) | {"out": ".", "files": names})
        return result

    def _require_room(self) -> None:
        artifacts.require_space(self.out, self.size)
        if self.size > (usable := Hardware(torch.device("cpu"), self.dtype).usable_memory()):
            raise InputError(
                f"{self.out}: the merged weights need {size(self.size)} of memory, and {size(usable)} is free. "
                "Use a larger machine, or --format gguf, which holds one tensor at a time."
            )

    def _state(self, parts: Parts, weights: Weights) -> dict[str, torch.Tensor]:
        """The one copy of the merged model. Parameters that were tied stay one tensor."""
        merged: dict[torch.Tensor, torch.Tensor] = {}
        with progress("Merging", len(parts.distinct)) as advance:
            for name in parts.distinct:
                merged[parts.parameters[name]] = self.stored(weights, name).cpu()
                advance()
        return {name: merged[parameter] for name, parameter in parts.parameters.items()} | parts.buffers

    @bars_only_if_slow()
    def _save(self, parts: Parts, state: Mapping[str, torch.Tensor], folder: Path) -> None:
        source, model = parts.source, load_skeleton(parts.source)
        model.save_pretrained(folder, state_dict={name: state[name] for name in model.state_dict()})
        # save_pretrained would refuse sampling settings that many published models have, and that load well.
        generation = parts.model.generation_config
        generation.eos_token_id = end_tokens(parts.model, self.tokenizer) or None
        generation.to_json_file(folder / "generation_config.json")
        self.tokenizer.save_pretrained(folder)
        if not self.tokenizer.chat_template:
            files.write(folder / PLAIN_TEMPLATE, plain_template(self.tokenizer))
        # transformers 5 would rewrite the rotary settings under a name that version 4 passes over in silence.
        config = json.loads(Path(cached_file(source.base, CONFIG, revision=source.revision)).read_bytes())
        dtype = str(self.dtype).removeprefix("torch.")
        files.write_json(folder / CONFIG, config | {"dtype": dtype, "torch_dtype": dtype})
