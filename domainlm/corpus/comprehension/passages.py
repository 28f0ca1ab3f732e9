"""Cutting a document into passages, short enough that a task and its evidence share a row of training."""

from collections.abc import Iterator

from domainlm.text.sentences import Span, is_row, sentence_spans

_HEADING_CHARACTERS = 150


def passages(text: str, size: int) -> Iterator[list[Span]]:
    """Each passage's sentences. It has about `size` characters at most, unless one sentence has more."""
    spans = sentence_spans(text)
    first = 0
    while first < len(spans):
        start, cut = spans[first][0], len(spans)
        if spans[-1][1] - start > 1.25 * size:  # A scrap at the end stays with the passage before it.
            stop = next(n for n in range(first, len(spans)) if spans[n][1] - start > size)
            cuts = [n for n in range(first + 1, stop + 1) if spans[n - 1][1] - start >= size / 3]
            cut = max(cuts, key=lambda n: (_fitness(text, spans[n - 1], spans[n]), n), default=stop + 1)
        yield spans[first:cut]
        first = cut


def _fitness(text: str, above: Span, below: Span) -> int:
    """How good a place this is to cut: best before a heading, then between paragraphs, lines or sentences."""
    last, following = text[slice(*above)], text[slice(*below)]
    if is_row(following) or not (is_row(last) or _is_closed(last)):
        return -1  # A table goes on, or a heading or a lead-in would lose what it introduces.
    breaks = min(text.count("\n", above[1], below[0]), 2)
    return breaks + (breaks == 2 and len(following) <= _HEADING_CHARACTERS and not _is_closed(following))


def _is_closed(sentence: str) -> bool:
    return sentence.rstrip("\"'”’)]").endswith((".", "?", "!", "。"))
