"""From a run to a model that other tools serve: merge, measure what is kept, write."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from pydantic import NonNegativeInt

from domainlm import settings
from domainlm.adaptation.provenance import held_out_text
from domainlm.artifacts import read_manifest
from domainlm.errors import Failure, InputError, suggest
from domainlm.exporting.gguf_file import GgufFile
from domainlm.exporting.measuring import Meter
from domainlm.exporting.merged import MergedFolder
from domainlm.exporting.results import Export
from domainlm.exporting.weights import DTYPES, Parts, Weights
from domainlm.models.hardware import choose_hardware
from domainlm.models.loading import load_skeleton, load_tokenizer
from domainlm.models.options import Device, Precision
from domainlm.models.sources import ModelSource, resolve
from domainlm.progress import log

FORMATS: dict[str, type[MergedFolder | GgufFile]] = {"merged": MergedFolder, "gguf": GgufFile}
ENOUGH_KEPT = 0.9


class ExportOptions(settings.Settings):
    measured_tokens: NonNegativeInt = 4096
    four_bit: bool | None = None
    """For a QLoRA run, whether to merge into the base as it saw it. Unless it is set, the better of the two."""
    device: Device = "auto"
    trust_remote_code: bool = False


def export(
    run: str | Path,
    out: str | Path,
    *,
    format: str | None = None,
    dtype: str | None = None,
    overrides: Mapping[str, Any] | None = None,
    overwrite: bool = False,
) -> Export:
    """Write a run, or a model with no adapter, as a `merged` transformers folder or as a `gguf` file.

    `format` follows the name of `out` unless it is given. `dtype` is `f32`, `bf16`, `f16` or, for GGUF, `q8_0`.
    """
    options, out = settings.load(ExportOptions, None, overrides), Path(out).expanduser().resolve()
    format = _choice("--format", format or ("gguf" if out.suffix.lower() == ".gguf" else "merged"), *FORMATS)
    source, manifest = _open(run, options.trust_remote_code)
    skeleton, tokenizer = load_skeleton(source), load_tokenizer(source)
    if hasattr(skeleton.config, "quantization_config"):
        raise InputError(f"{source.base}: its weights are stored quantised. Export needs a base in 16 or 32 bits.")
    as_stored = next((name for name, kind in DTYPES.items() if kind == skeleton.config.dtype), "f32")
    dtype = _choice("--dtype", dtype or ("f16" if format == "gguf" else as_stored), *DTYPES, "q8_0")
    target = FORMATS[format](out, skeleton, tokenizer, dtype)

    identity = {"model": source.fingerprint(), "dtype": dtype, "four_bit": options.four_bit}
    with target.claim(identity, overwrite) as earlier:
        if earlier:
            log.info(f"{out} holds this export already. Add --overwrite to write it again.")
            return replace(Export(**earlier), out=str(out))
        texts = _held_out_text(source) if options.measured_tokens else []
        try:
            # The 4-bit base depends on the precision that it was made from.
            precision: Precision = manifest["settings"]["hardware"]["precision"] if manifest else "auto"
            parts = Parts(source, choose_hardware(options.device, precision))
            meter = Meter(parts, tokenizer, texts, options.measured_tokens)
            weights, four_bit, bits = _merge(parts, meter, options.four_bit)
            if bits:
                bits["export"] = meter.bits_per_byte(partial(target.stored, weights), "the export")
            result = Export(str(out), format, dtype, four_bit, bits, meter.tokens, _gain_kept(bits))
            return target.write(parts, weights, result, manifest)
        except torch.OutOfMemoryError:
            raise Failure("The GPU ran out of memory. To export without it, add --set device=cpu.") from None


def _choice(flag: str, given: str, *choices: str) -> str:
    if given.lower() not in choices:
        raise InputError(f"{flag} {given}: unknown. {suggest(given, choices)}")
    return given.lower()


def _open(run: str | Path, trust_remote_code: bool) -> tuple[ModelSource, dict[str, Any] | None]:
    """The model and its run's manifest. A run's `adapter` folder stands for the run."""
    source = resolve(str(run), trust_remote_code)
    if source.adapter is None:
        return source, None
    # Other tools' adapters can hold parts that are not merged here, such as DoRA's.
    if not (manifest := read_manifest(source.adapter.parent, "run")):
        raise InputError(f"{run}: this adapter is not from a domainlm run. Merge it with peft, and export that.")
    if manifest["settings"]["objective"] == "reward":
        raise InputError(f"{run}: a reward run scores replies, and writes none. Export the run that it guided.")
    return resolve(str(source.adapter.parent), trust_remote_code), manifest


def _held_out_text(source: ModelSource) -> list[str]:
    try:
        return held_out_text(source.adapter.parent, source.trust_remote_code) if source.adapter else []
    except InputError as error:
        log.warning(f"The export is not measured. {error}")
        return []


def _merge(parts: Parts, meter: Meter, four_bit: bool | None) -> tuple[Weights, bool, dict[str, float]]:
    """The merged weights, whether their base is the 4-bit one, and the figures of the base and the run."""
    is_qlora = parts.source.four_bit
    base = parts.four_bit() if is_qlora else parts.original
    as_trained, on_original = parts.merged(base), parts.merged(parts.original)
    bits = {}
    if meter.tokens:
        bits["base"] = meter.bits_per_byte(base, "the base")
        bits["run"] = meter.bits_per_byte(as_trained, "the run")
        if is_qlora:
            bits["run_on_original"] = meter.bits_per_byte(on_original, "the adapter on the original base")
    if four_bit is None:
        # With nothing to go by, the export is the model that was trained.
        four_bit = "run_on_original" not in bits or bits["run"] <= bits["run_on_original"]
    return (as_trained, is_qlora, bits) if four_bit else (on_original, False, bits)


def _gain_kept(bits: Mapping[str, float]) -> float | None:
    if not bits or bits["run"] >= bits["base"]:
        return None
    kept = (bits["base"] - bits["export"]) / (bits["base"] - bits["run"])
    if kept < ENOUGH_KEPT:
        log.warning(f"The export keeps only {kept:.0%} of the run's gain. A wider --dtype keeps more.")
    return kept
