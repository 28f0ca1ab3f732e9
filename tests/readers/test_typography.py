from itertools import accumulate, pairwise

from hypothesis import given
from hypothesis import strategies as st

from domainlm.readers.pages import paginate
from domainlm.readers.typography import Cell, numeral, table


@given(st.integers(1, 3999))
def test_a_roman_numeral_adds_up_to_its_number(number):
    values = [(1, 5, 10, 50, 100, 500, 1000)["ivxlcdm".index(letter)] for letter in numeral(number, "i")]
    assert sum(-value if value < later else value for value, later in pairwise([*values, 0])) == number
    assert len(values) <= 15


@given(st.lists(st.lists(st.booleans(), min_size=4, max_size=4).filter(any), max_size=6))
def test_every_cell_stands_under_its_heading_whichever_are_empty(filled):
    grid = [[f"r{y}c{x}" * has for x, has in enumerate(row)] for y, row in enumerate([[True] * 4, *filled])]
    text = table([[Cell(cell, x, x + 1) for x, cell in enumerate(row)] for row in grid])
    assert [[cell.strip() for cell in line.split("|")[1:-1]] for line in text.splitlines()] == grid


@given(st.lists(st.lists(st.integers(1, 40), min_size=2, max_size=8), min_size=1, max_size=5))
def test_no_cell_is_lost_or_moved_past_another_wherever_it_stands(gaps):
    edges = [list(accumulate(row)) for row in gaps]
    rows = [[Cell(f"at{left}", left, right) for left, right in zip(row[::2], row[1::2], strict=False)] for row in edges]
    lines = table(rows).replace("|", " ").splitlines()
    assert [line.split() for line in lines] == [[cell.text for cell in row] for row in rows]


@given(st.lists(st.sampled_from(["", "ﬁrst\r\n\r\n", "cafÃ© ", "e\u0301\n\n"]), min_size=1, max_size=6))
def test_each_page_starts_at_its_offset_once_its_text_is_mended(pages):
    content = paginate(pages)
    found = [content.text[start:end] for start, end in pairwise([*content.metadata["pages"], len(content.text)])]
    mended = {"": "", "ﬁ": "first", "c": "café", "e": "é"}
    assert [page.strip() for page in found] == [mended[page[:1]] for page in pages]
