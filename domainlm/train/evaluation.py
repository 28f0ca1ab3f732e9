"""What a model makes of text that it was not trained on."""

import math
from collections.abc import Sequence

import torch
from transformers import GenerationConfig, PreTrainedTokenizerBase

from domainlm.train.learner import Learner
from domainlm.train.packing import Piece

SAMPLES, PROMPT_TOKENS, COMPLETION_TOKENS = 3, 24, 32


def losses(learner: Learner, pieces: Sequence[Piece], label: str | None = None) -> list[float]:
    """Each piece's loss in nats, summed over its tokens."""
    sums = learner.read(pieces, lambda batch: map(torch.sum, batch.by_piece(learner.log_probs(batch))), label)
    return [-float(value) for value in sums]


def bits_per_byte(nats: Sequence[float], pieces: Sequence[Piece], tokenizer: PreTrainedTokenizerBase) -> float:
    """Unlike loss per token, this compares across tokenizers."""
    return sum(nats) / math.log(2) / sum(len(text_of(piece.targets.tolist(), tokenizer).encode()) for piece in pieces)


def complete(learner: Learner, pieces: Sequence[Piece], tokenizer: PreTrainedTokenizerBase) -> dict[str, str]:
    """The openings of a few pieces, each with the model's most likely way to go on."""
    chosen = sorted(pieces, key=lambda piece: min(len(piece), PROMPT_TOKENS), reverse=True)[:SAMPLES]
    # Prompts of one length need no padding, and none runs past what the model has been shown to take.
    length = min(PROMPT_TOKENS, math.ceil(min(map(len, chosen)) / 2))
    prompts = [piece.tokens[:length].tolist() for piece in chosen]
    start = [] if learner.bos is None else [learner.bos]
    inputs = torch.tensor([start + prompt for prompt in prompts], device=learner.model.device)
    eos, most = tokenizer.eos_token_id, min(COMPLETION_TOKENS, max(max(map(len, chosen)) - length, 1))
    config = GenerationConfig(max_new_tokens=most, do_sample=False, use_cache=True, eos_token_id=eos, pad_token_id=eos)
    with learner.generating() as model:
        outputs = model.generate(inputs, attention_mask=torch.ones_like(inputs), generation_config=config)
    texts = [text_of(output, tokenizer) for output in outputs.tolist()]
    openings = [text_of(prompt, tokenizer) for prompt in prompts]
    return {opening: text.removeprefix(opening) for opening, text in zip(openings, texts, strict=True)}


def text_of(tokens: list[int], tokenizer: PreTrainedTokenizerBase) -> str:
    return str(tokenizer.decode(tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False))
