"""How other servers should lay out a conversation, so that the model reads there what it reads here."""

import json
from collections.abc import Sequence

from transformers import PreTrainedTokenizerBase

from domainlm.errors import InputError
from domainlm.models.chat import ChatFormat, leading_bos
from domainlm.types import Message

MODELFILE_MARK = "# Written by domainlm export."
_CONTENT = "\ue000"  # A private-use character, which no template holds.


def jinja_template(tokenizer: PreTrainedTokenizerBase) -> str:
    return str(tokenizer.get_chat_template()) if tokenizer.chat_template else plain_template(tokenizer)


def plain_template(tokenizer: PreTrainedTokenizerBase) -> str:
    """`as_plain_text`, for a base model. With no template, llama.cpp would use ChatML, and vLLM would refuse."""
    return ("" if leading_bos(tokenizer) is None else "{{ bos_token }}") + (
        "{% for message in messages %}"
        "{% if not loop.first %}{{ '\\n' if message.role == 'assistant' else '\\n\\n' }}{% endif %}"
        "{{ message.content }}"
        "{% endfor %}"
    )


def modelfile(model: str, tokenizer: PreTrainedTokenizerBase, ends: Sequence[int]) -> str:
    lines = [
        MODELFILE_MARK,
        f'FROM "./{model}"',
        f'TEMPLATE """{_go_template(tokenizer)}"""',
        *(f'PARAMETER stop "{token}"' for token in tokenizer.convert_ids_to_tokens(ends)),
        "# Ollama's default penalty would steer the model away from quoting its sources.",
        "PARAMETER repeat_penalty 1",
    ]
    return "\n".join(lines) + "\n"


def _go_template(tokenizer: PreTrainedTokenizerBase) -> str:
    """Ollama does not run Jinja. So we render a few conversations, and keep what stands between their messages."""
    chat = ChatFormat(tokenizer, None)
    # Ollama adds the BOS token itself.
    bos = "" if leading_bos(tokenizer) is None else tokenizer.bos_token

    def around(*roles: str) -> list[str]:
        text = chat.render([Message(role, _CONTENT) for role in roles]).removeprefix(bos)  # type: ignore[arg-type]
        # As Go's string literals, which JSON's are too, no character of theirs can be taken for syntax.
        return [f"{{{{ {json.dumps(piece, ensure_ascii=False)} }}}}" for piece in text.split(_CONTENT)]

    try:
        opening, to_reply, to_question, closing = around("user", "assistant", "user")
        to_system, after_system, _ = around("system", "user")
    except ValueError:
        raise InputError(
            f"{tokenizer.name_or_path}: its chat template drops or repeats messages. Use --format merged."
        ) from None
    return "".join([
        "{{ if .System }}", to_system, "{{ .System }}", after_system, "{{ else }}", opening, "{{ end }}",
        '{{ $last := "" }}{{ range .Messages }}{{ if ne .Role "system" }}',
        '{{ if eq .Role "assistant" }}', to_reply, "{{ else if $last }}", to_question, "{{ end }}",
        "{{ .Content }}{{ $last = .Role }}{{ end }}{{ end }}",
        '{{ if ne $last "assistant" }}', closing, "{{ end }}",
    ])  # fmt: skip
