"""A GGUF file, written one tensor at a time, with a Modelfile for Ollama beside it."""

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import gguf
import torch
from filelock import FileLock, Timeout
from gguf import GGMLQuantizationType as Kind
from numpy.typing import NDArray
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from domainlm import artifacts, files
from domainlm.errors import InputError
from domainlm.exporting import chat_templates
from domainlm.exporting.gguf_architecture import Architecture
from domainlm.exporting.gguf_vocabulary import Vocabulary
from domainlm.exporting.results import Export
from domainlm.exporting.weights import DTYPES, Parts, Weights, rounded
from domainlm.models.local import end_tokens
from domainlm.progress import progress

# The file's manifest is its second key, so a look at its first bytes says whether we wrote it, and from what.
_MANIFEST_KEY, _HEAD_BYTES = "domainlm.manifest", 4096
_STRING_HEADER_BYTES = 12


class GgufFile:
    def __init__(self, out: Path, skeleton: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, dtype: str) -> None:
        if '"' in out.name or not out.name.isprintable():
            raise InputError(f"{out}: a Modelfile cannot name this file. Leave out quotes and control characters.")
        self.out, self.tokenizer, self.dtype = out, tokenizer, dtype
        self.modelfile = out.with_name(f"{out.name.removesuffix('.gguf')}.Modelfile")
        self.architecture = Architecture(skeleton.config)
        self.vocabulary = Vocabulary(tokenizer, skeleton.config.vocab_size)
        self.shapes = {name: tuple(weight.shape) for name, weight in skeleton.named_parameters(remove_duplicate=False)}
        self.size = sum(self._bytes(name) for name, _ in skeleton.named_parameters())

    @contextmanager
    def claim(self, identity: Mapping[str, Any], overwrite: bool) -> Iterator[dict[str, Any] | None]:
        """Hold the output for this process, and give the result of this very export if it is there already."""
        self._identity = identity
        self.out.parent.mkdir(parents=True, exist_ok=True)
        lock = self.out.with_name(f".{self.out.name}.lock")
        try:
            held = FileLock(lock).acquire(blocking=False)
        except Timeout:
            raise InputError(f"{self.out}: another domainlm is writing this. Wait, or choose another --out.") from None
        with held:
            try:
                if not (earlier := self._earlier_result(overwrite)):
                    artifacts.require_space(self.out.parent, self.size)
                yield earlier
            finally:
                lock.unlink(missing_ok=True)

    def stored(self, weights: Weights, name: str) -> torch.Tensor:
        kind = self._kind(name)
        if kind == Kind.Q8_0:
            return torch.from_numpy(gguf.dequantize(self._encode(weights(name), name), kind))
        return rounded(weights(name), DTYPES[kind.name.lower()], name)

    def write(self, parts: Parts, weights: Weights, result: Export, run: Mapping[str, Any] | None) -> Export:
        ends = [token for token in end_tokens(parts.model, self.tokenizer) if token < len(self.tokenizer)]
        modelfile = chat_templates.modelfile(self.out.name, self.tokenizer, ends)
        with files.replacing(self.out) as file:
            writer = gguf.GGUFWriter(file.name, self.architecture.name)
            # The file is made to be shared, so its manifest holds no path.
            manifest = {"identity": self._identity, "result": asdict(replace(result, out="."))}
            writer.add_string(_MANIFEST_KEY, json.dumps(manifest))
            writer.add_name(self.out.stem)
            writer.add_file_type(
                gguf.LlamaFileType["ALL_F32" if self.dtype == "f32" else f"MOSTLY_{self.dtype.upper()}"]
            )
            writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
            self.architecture.describe(writer)
            self.vocabulary.describe(writer, ends)
            writer.add_chat_template(chat_templates.jinja_template(self.tokenizer))
            try:
                self._write_tensors(writer, weights, parts.distinct)
            finally:
                writer.close()
            self.modelfile.unlink(missing_ok=True)  # An earlier one must not outlive its model.
        files.write(self.modelfile, modelfile)
        return replace(result, modelfile=str(self.modelfile))

    def _earlier_result(self, overwrite: bool) -> dict[str, Any] | None:
        _, _, manifest = _head(self.out).partition(_MANIFEST_KEY.encode())
        has_modelfile = _head(self.modelfile).startswith(chat_templates.MODELFILE_MARK.encode())
        for path, is_ours in ((self.out, manifest), (self.modelfile, has_modelfile)):
            if path.exists() and not is_ours:
                remedy = "Choose another --out, such as model.gguf"
                raise InputError(f"{path}: domainlm did not make this, and will not write over it. {remedy}.")
        if overwrite or not manifest:
            return None
        earlier, _ = json.JSONDecoder().raw_decode(manifest[_STRING_HEADER_BYTES:].decode("latin-1"))
        if changed := [key for key, value in self._identity.items() if earlier["identity"].get(key) != value]:
            raise InputError(
                f"{self.out}: holds an export that differs in {', '.join(changed)}. "
                "Choose another --out, or replace it with --overwrite."
            )
        return earlier["result"] | {"modelfile": str(self.modelfile)} if has_modelfile else None

    def _write_tensors(self, writer: gguf.GGUFWriter, weights: Weights, names: Sequence[str]) -> None:
        extras = self.architecture.extra_tensors()
        for name in names:
            layout = self.shapes[name], None, self._bytes(name), self._kind(name)
            writer.add_tensor_info(self.architecture.rename(name), *layout)
        for name, values in extras.items():
            writer.add_tensor_info(name, values.shape, values.dtype, values.nbytes)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_ti_data_to_file()
        with progress("Writing", self.size) as advance:
            for name in names:
                writer.write_tensor_data(self.architecture.reorder(name, self._encode(weights(name), name)))
                advance(self._bytes(name))
        for values in extras.values():
            writer.write_tensor_data(values)

    def _kind(self, name: str) -> Kind:
        """llama.cpp takes norms and biases in float32, and quantises only rows of whole blocks."""
        shape, kind = self.shapes[name], Kind[self.dtype.upper()]
        return Kind.F32 if len(shape) == 1 else Kind.F16 if shape[-1] % gguf.GGML_QUANT_SIZES[kind][0] else kind

    def _bytes(self, name: str) -> int:
        return math.prod(gguf.quant_shape_to_byte_shape(self.shapes[name], self._kind(name)))

    def _encode(self, weight: torch.Tensor, name: str) -> NDArray[Any]:
        """A weight's bytes, with a row for each of its own."""
        kind = self._kind(name)
        values = rounded(weight, DTYPES.get(kind.name.lower(), torch.float32), name).cpu()
        if kind == Kind.Q8_0:
            blocks: NDArray[Any] = gguf.quantize(values.numpy(), kind)
            return blocks
        return values.reshape(len(values), -1).view(torch.uint8).numpy()


def _head(path: Path) -> bytes:
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)
