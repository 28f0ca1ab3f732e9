"""How a model that is trained to chat ends its turn, and the chat template for one that has no way to yet."""

from contextlib import suppress

from transformers import GenerationConfig, PreTrainedConfig, PreTrainedTokenizerBase

from domainlm.models.chat import ChatFormat, leading_bos
from domainlm.models.sources import ModelSource
from domainlm.progress import log
from domainlm.types import Message

# An adapter cannot train the embedding or the head, so this uses no token that pretraining has not taught.
TEMPLATE = (
    "{% for message in messages %}"
    "{{ '### ' + (message['role'] | capitalize) + ':\\n' + message['content'] }}"
    "{% if message['role'] == 'assistant' %}{{ eos_token }}{% endif %}"
    "{{ '\\n\\n' }}"
    "{% endfor %}"
    "{% if add_generation_prompt %}{{ '### Assistant:\\n' }}{% endif %}"
)


def settle_template(source: ModelSource, config: PreTrainedConfig, tokenizer: PreTrainedTokenizerBase) -> int:
    """Leave the tokenizer with a chat template that the model can learn, and give the token that ends a reply.

    A base model's tokenizer often has its chat model's template, whose end of turn the base has never seen.
    """
    stops = _stop_tokens(source, config, tokenizer)
    if tokenizer.chat_template:
        tokens, start = ChatFormat(tokenizer, None).encode_reply([Message("user", "a")], "b")
        if ends := [token for token in tokens[start:] if token in stops]:
            return ends[0]
        log.warning(f"{source.base} does not stop where its chat template ends a turn, so it gets a plain template.")
    if tokenizer.eos_token_id not in stops:
        tokenizer.eos_token = tokenizer.convert_ids_to_tokens(stops[0])
    tokenizer.chat_template = ("" if leading_bos(tokenizer) is None else "{{ bos_token }}") + TEMPLATE
    return int(tokenizer.eos_token_id)


def _stop_tokens(source: ModelSource, config: PreTrainedConfig, tokenizer: PreTrainedTokenizerBase) -> list[int]:
    """Those that came with the weights, as a tokenizer may be another model's."""
    generation = GenerationConfig.from_model_config(config)
    with suppress(OSError):  # Not every model has this file.
        generation = GenerationConfig.from_pretrained(source.base, revision=source.revision)
    named = generation.eos_token_id if isinstance(generation.eos_token_id, list) else [generation.eos_token_id]
    return [token for token in named if token in tokenizer.added_tokens_decoder] or [tokenizer.eos_token_id]
