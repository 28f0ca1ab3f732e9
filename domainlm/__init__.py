"""Adapt a language model to a domain, and measure whether it helped.

Each command has a function here. They are imported on first use, so that `import domainlm` does not load torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from domainlm.errors import InputError as InputError
from domainlm.passages import Answer as Answer
from domainlm.passages import Passage as Passage
from domainlm.types import Document as Document

if TYPE_CHECKING:
    from domainlm.adaptation.scaffold import init as init
    from domainlm.adaptation.workflow import finetune as finetune
    from domainlm.adaptation.workflow import plan as plan
    from domainlm.assistant.asking import Assistant as Assistant
    from domainlm.assistant.asking import ask as ask
    from domainlm.assistant.indexing import build_index as build_index
    from domainlm.bench.running import benchmark as benchmark
    from domainlm.corpus.build import build_corpus as build_corpus
    from domainlm.exporting.workflow import export as export
    from domainlm.forecasting.workflow import forecast as forecast
    from domainlm.models.opening import load_model as load_model
    from domainlm.prompting.classification import classify as classify
    from domainlm.prompting.generation import generate as generate
    from domainlm.prompting.running import prompt as prompt
    from domainlm.retrieval.index import Index as Index
    from domainlm.retrieval.index import search as search
    from domainlm.server.app import create_app as create_app
    from domainlm.server.serving import serve as serve
    from domainlm.verification.verifying import verify as verify

_HOMES = {
    "Assistant": "assistant.asking",
    "Index": "retrieval.index",
    "ask": "assistant.asking",
    "benchmark": "bench.running",
    "build_corpus": "corpus.build",
    "build_index": "assistant.indexing",
    "classify": "prompting.classification",
    "create_app": "server.app",
    "export": "exporting.workflow",
    "finetune": "adaptation.workflow",
    "forecast": "forecasting.workflow",
    "generate": "prompting.generation",
    "init": "adaptation.scaffold",
    "load_model": "models.opening",
    "plan": "adaptation.workflow",
    "prompt": "prompting.running",
    "search": "retrieval.index",
    "serve": "server.serving",
    "verify": "verification.verifying",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return ["Answer", "Document", "InputError", "Passage", *_HOMES]
