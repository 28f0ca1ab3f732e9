"""Documents to a clean, deduplicated and redacted training corpus. `pipeline.py` has the steps in order."""

from domainlm.corpus.build import general_instructions, prepare, prepare_lessons, prepare_together
from domainlm.corpus.rules import CorpusSettings, load_domain
from domainlm.readers.corpora import Corpus

__all__ = [
    "Corpus",
    "CorpusSettings",
    "general_instructions",
    "load_domain",
    "prepare",
    "prepare_lessons",
    "prepare_together",
]
