"""Training on a source as reading comprehension, while it is still measured on as plain text.

Text is held out first, just as it is without the tasks, and no task is then taken from it. So the measure is neither
flattered by answers that repeat their passage, nor given away by them, and it compares with that of a run on raw text.
"""

from collections.abc import Iterator

from transformers import PreTrainedTokenizerBase

from domainlm import files
from domainlm.corpus import Corpus
from domainlm.corpus.comprehension.lessons import within
from domainlm.progress import log
from domainlm.train.evaluation import text_of
from domainlm.train.tokens import Spans, tokenize
from domainlm.types import Document


def as_lessons(source: Corpus, trained: Spans, held: Spans, tokenizer: PreTrainedTokenizerBase) -> Spans:
    """The lessons from the text of `source` that is in `trained`, and its general instructions."""
    assert source.comprehension
    log.info(f"Reading comprehension: {source.comprehension}.")
    digests = trained.digests.tolist()
    is_trained = set(digests)
    # A document that is on both sides has had its end held out.
    ends = {
        digest: len(text_of(held.tokens[start:end].tolist(), tokenizer))
        for digest, start, end in zip(held.digests.tolist(), held.starts, held.ends, strict=True)
        if digest in is_trained
    }

    def lessons() -> Iterator[Document]:
        by_number = tokenize(source.documents, source.fingerprint, tokenizer).digests.tolist()

        def allowed(number: int, document: Document) -> int:
            digest = by_number[number]
            return len(document.text) - ends.get(digest, 0) if digest in is_trained else 0

        return within(source, allowed)

    return tokenize(lessons, files.fingerprint(source.comprehension.fingerprint, digests, ends), tokenizer)
