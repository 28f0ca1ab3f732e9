"""What `provider:name@URL` stands for, and which key may go where."""

import os
import re
from dataclasses import dataclass
from typing import Any

from domainlm.errors import InputError
from domainlm.types import Request

URL_KEY = "DOMAINLM_API_KEY"
_MAX_STOPS = 4  # The OpenAI protocol's limit. All of them are applied to the reply in any case.


@dataclass(frozen=True)
class Provider:
    name: str
    model: str
    url: str | None

    @staticmethod
    def parse(text: str) -> "Provider":
        name, _, rest = text.partition(":")
        # Some providers put a version after an @, so there it starts a URL only if it looks like one.
        model, at, url = rest.partition("@") if name == "openai" or "://" in rest else (rest, "", "")
        if "@" in url or "?" in url:
            raise InputError(f"{name}:{model}: keep credentials and queries out of the URL. Put a key in {URL_KEY}.")
        if not model:
            raise InputError(f"{text}: the model's name is missing. Write provider:name, or openai:name@URL.")
        if at and name != "openai":
            raise InputError(f"{text}: only openai: takes a URL. It covers vLLM, llama.cpp and Ollama.")
        if at and not re.fullmatch(r"https?://([\w.-]+|\[[\da-fA-F:]+])(:\d{1,5})?(/\S*)?", url):
            raise InputError(f"{text}: '{url}' is not a URL. Write it as http://localhost:8000/v1.")
        return Provider(name, model, url or None)

    def arguments(self, request: Request) -> dict[str, Any]:
        """What LangChain's chat model needs in order to serve `request`."""
        arguments: dict[str, Any] = {"temperature": request.temperature, "max_tokens": request.max_tokens}
        if request.top_p < 1:
            arguments["top_p"] = request.top_p
        if self.name == "openai":
            arguments |= {"seed": request.seed, "stream_usage": True, "require_finish_signal": True}
            if request.top_tokens:
                arguments |= {"logprobs": True, "top_logprobs": request.top_tokens}
        if self.url:
            arguments |= {"base_url": self.url, "use_responses_api": False, **_url_credentials()}
            # LangChain sends the limit under OpenAI's newer name, which some servers ignore.
            arguments["extra_body"] = {"max_tokens": request.max_tokens}
            if request.prefill:  # vLLM has to be told. llama.cpp and Ollama go on from a last reply by themselves.
                arguments["extra_body"] |= {"continue_final_message": True, "add_generation_prompt": False}
            arguments["stop"] = list(request.stop[:_MAX_STOPS]) or None
        return arguments


def is_self_hosted(name: str) -> bool:
    return name.startswith("openai:") and "@" in name


def _url_credentials() -> dict[str, Any]:
    """Left alone, OpenAI's client sends whatever the environment holds for OpenAI to any URL."""
    key = os.environ.get(URL_KEY, "").strip() or "none"
    custom = re.findall(r"^\s*([^:\s]+)\s*:", os.environ.get("OPENAI_CUSTOM_HEADERS", ""), re.MULTILINE)
    blanks = {
        name: "" for name in [*custom, "OpenAI-Organization", "OpenAI-Project"] if name.lower() != "authorization"
    }
    return {"api_key": key, "default_headers": {**blanks, "Authorization": f"Bearer {key}"}}


def without_secrets(text: str) -> str:
    """Servers and clients quote a bad key in their errors."""
    for name, value in os.environ.items():
        if re.search("KEY|TOKEN|SECRET", name) and len(value.strip()) >= 6:
            text = text.replace(value.strip(), f"${name}")
    return re.sub(r"\bsk-[\w*-]+", "[key]", text)
