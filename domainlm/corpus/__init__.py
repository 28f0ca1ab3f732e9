"""Documents to a clean, deduplicated and redacted training corpus. `pipeline.py` has the steps in order."""

from domainlm.corpus.build import prepare, prepare_lessons, prepare_together
from domainlm.corpus.rules import CorpusSettings, load_domain
from domainlm.readers.corpora import Corpus

__all__ = ["Corpus", "CorpusSettings", "load_domain", "prepare", "prepare_lessons", "prepare_together"]
