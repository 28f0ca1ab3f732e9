"""A whole PDF: its pages, its title, and whether it has text at all."""

from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from itertools import pairwise, zip_longest
from statistics import median_low
from threading import Lock
from typing import IO

import pypdfium2
import pypdfium2.raw as pdfium

from domainlm.readers.limits import MAX_PAGES
from domainlm.readers.mending import mend
from domainlm.readers.pages import EDGE_LINES, PAGE_MARK, EdgeLine, count_running, paginate
from domainlm.readers.pdf.glyphs import UNKNOWN, read_runs
from domainlm.readers.pdf.lines import Line, as_lines
from domainlm.readers.pdf.paragraphs import Layout
from domainlm.readers.pdf.rows import gather_rows
from domainlm.readers.results import Content, Refusal

_STAMP_CHARACTERS = 200
_MAX_UNKNOWN = 0.1
# Shares of the page's height. Running lines stand within the first, and no body text within the second.
_EDGE, _MARGIN = 0.25, 0.07
_PDFIUM = Lock()  # It is not safe in threads, even on separate files.


@dataclass
class _Page:
    lines: list[Line]
    height: float
    is_picture: bool
    """Whether images cover most of it."""

    def is_empty(self) -> bool:
        return not self.lines or (self.is_picture and sum(len(line.text) for line in self.lines) < _STAMP_CHARACTERS)


def read_pdf(stream: IO[bytes]) -> Content:
    pages, title = _load(stream)
    has_glyphs = any(page.lines for page in pages)
    _drop_running_lines(pages)
    empty = sum(page.is_empty() for page in pages)
    if empty == len(pages):
        kind = "a scan" if any(page.is_picture for page in pages) else "its pages are blank or drawn,"
        raise Refusal(f"{kind} with no text{' but a stamp or a header' if has_glyphs else ''}. Run OCR on it first")
    lines = [gather_rows(page.lines) for page in pages]
    content = paginate(Layout(lines).write(lines))
    unknown = content.text.count(UNKNOWN)
    if unknown > _MAX_UNKNOWN * len(content.text):
        raise Refusal("its fonts do not say which letters they draw. Run OCR on it first")
    content.metadata.update(empty_pages=empty, unknown_glyphs=unknown)
    return content.titled(title)


def _load(stream: IO[bytes]) -> tuple[list[_Page], str]:
    try:
        with _PDFIUM, closing(pypdfium2.PdfDocument(stream)) as document:
            if len(document) > MAX_PAGES:
                raise Refusal(f"it has more than {MAX_PAGES:,} pages, the limit. Split it")
            title = " ".join(mend(document.get_metadata_value("Title")).split())
            return [_read_page(document, index) for index in range(len(document))], title
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY):
            raise Refusal("locked with a password. Save an unlocked copy") from None
        raise Refusal("damaged, cut short or not a PDF") from None


def _read_page(document: pypdfium2.PdfDocument, index: int) -> _Page:
    if document.get_formtype() == pdfium.FORMTYPE_ACRO_FORM:
        # What is typed into a form lies above the page. Flattening, in memory only, makes it the page's text.
        with closing(document[index]) as page:
            pdfium.FPDFPage_Flatten(page, pdfium.FLAT_NORMALDISPLAY)
    with closing(document[index]) as page:
        runs = read_runs(page)
        left, bottom, right, top = page.get_bbox()
        turn = max(counts := Counter(run.turn for run in runs), key=counts.__getitem__, default=0)
        boxes = (image.get_bounds() for image in page.get_objects([pdfium.FPDF_PAGEOBJ_IMAGE]))
        is_picture = sum((x1 - x0) * (y1 - y0) for x0, y0, x1, y1 in boxes) > 0.5 * (right - left) * (top - bottom)
        # Text that runs up the side goes last, where it splits no paragraph.
        runs.sort(key=lambda run: run.turn != turn)
        return _Page(as_lines(runs), right - left if turn % 2 else top - bottom, is_picture)


def _drop_running_lines(pages: list[_Page]) -> None:
    before = [page.lines for page in pages]
    for from_top in (True, False):
        orders = [sorted(page.lines, key=lambda line: line.y, reverse=not from_top) for page in pages]
        edges = [_edge(order, page.height, from_top) for page, order in zip(pages, orders, strict=True)]
        for page, order, count in zip(pages, orders, count_running(edges), strict=True):
            page.lines = [line for line in page.lines if line not in order[:count]]
    if not any(page.lines for page in pages):  # The pages are all alike, so what recurs is the text itself.
        for page, lines in zip(pages, before, strict=True):
            page.lines = [line for line in lines if not PAGE_MARK.fullmatch(line.text)]


def _edge(order: list[Line], height: float, from_top: bool) -> list[EdgeLine]:
    edge: list[EdgeLine] = []
    # In a double-spaced page every line is far from the next.
    spacing = median_low(abs(a.y - b.y) for a, b in pairwise(order)) if len(order) > 2 * EDGE_LINES else 0
    for line, inner in zip_longest(order[:EDGE_LINES], order[1 : EDGE_LINES + 1]):
        place = line.y if from_top else height - line.y
        if place > _EDGE * height:
            # A short page of a printed web page has its number right below the text.
            return edge or [EdgeLine(line.text, place, is_apart=False)]
        gap = abs(inner.y - line.y) if inner else height
        is_apart = gap > max(1.5 * line.size, 1.1 * spacing) or place < _MARGIN * height
        edge.append(EdgeLine(line.text, place, is_apart))
    return edge
