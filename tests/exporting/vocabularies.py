"""Small tokenizers of each kind that real models have, and text on which kinds differ."""

import json
from functools import cache

from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors, trainers
from transformers import PreTrainedTokenizerFast

from tests.tiny import prose

AWKWARD = [
    "Revenue rose 12.5% to $1,234,567.89 in Q4'23 (FY2024: 10⁶ units).",
    "See 15 U.S.C. § 78j(b); HE'LL say it isn't McDonald's, and/or\nthe iPhone's.",
    "5 µg/kg b.i.d. ± 0.25; naïve café; β-blockers",
    "two  spaces,   three,\ttabs\t\t, and a break\r\n\r\n  indented\n\n\nend   ",
    "合同第三条。契約は無効です。 계약 العقد договор",
    "👩‍⚕️🙂 \u00a0no-break\u200b zero-width “quotes” — dash…",
    "a" * 70 + "-" * 33 + "0" * 21,
    "<0x41> [PAD600] <not a token>",
]
CHATML = (
    "{{ bos_token }}{% for m in messages %}"
    "{% if loop.first and m.role != 'system' %}<|im_start|>system\nSay \"{{ '{{' }} no }}\".<|im_end|>\n{% endif %}"
    "<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
SIZE = 640
_SPECIAL = ["<unk>", "<s>", "</s>", "<|im_start|>", "<|im_end|>"]
_PATTERNS = {
    "llama3": r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+",
    "tekken": r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+"
    r"|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*"
    r"|\s*[\r\n]+|\s+(?!\S)|\s+",
}
_PATTERNS["qwen"] = _PATTERNS["llama3"].replace("{1,3}", "")
KINDS = ["gpt2", "smollm", *_PATTERNS, "sentencepiece", "legacy sentencepiece"]


def tokenizer(kind, **options):
    if "sentencepiece" in kind:
        backend = Tokenizer(models.BPE(*_learnt(False), byte_fallback=True))
        backend.decoder = decoders.Sequence([decoders.Replace("▁", " "), decoders.ByteFallback()])
        if "legacy" in kind:
            backend.normalizer = normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")])
        else:
            backend.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme="first", split=False)
    else:
        backend = Tokenizer(models.BPE(*_learnt(True), ignore_merges=kind in ("llama3", "tekken")))
        first = [pre_tokenizers.Split(Regex(_PATTERNS[kind]), "isolated")] if kind in _PATTERNS else []
        first += [pre_tokenizers.Digits(individual_digits=True)] if kind == "smollm" else []
        last = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=kind not in _PATTERNS)
        backend.pre_tokenizer, backend.decoder = pre_tokenizers.Sequence([*first, last]), decoders.ByteLevel()
    if kind not in ("gpt2", "smollm", "qwen"):
        backend.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 1)])
    backend.add_special_tokens(_SPECIAL)
    return PreTrainedTokenizerFast(tokenizer_object=backend, bos_token="<s>", eos_token="</s>", **options)


@cache
def _learnt(byte_level):
    """Merges that were learnt on text that was not split at all, so that a wrong way of splitting shows."""
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer = (
        pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
        if byte_level
        else pre_tokenizers.Metaspace(split=False)
    )
    trainer = trainers.BpeTrainer(
        vocab_size=SIZE - 8,
        special_tokens=_SPECIAL + ([] if byte_level else [f"<0x{byte:02X}>" for byte in range(256)]),
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet() if byte_level else [],
        max_token_length=5,
        show_progress=False,
    )
    backend.train_from_iterator([prose(0, 100), *AWKWARD[:4] * 3], trainer)
    model = json.loads(backend.to_str())["model"]
    return model["vocab"], [tuple(pair) for pair in model["merges"]]
