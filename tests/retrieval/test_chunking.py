from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from domainlm.retrieval.chunking import chunk
from domainlm.retrieval.links import find_links
from domainlm.text.outline import outline
from tests.retrieval.samples import DOCUMENTS

SUPPLY = DOCUMENTS["Target.md"]
FRAGMENTS = [
    *[
        "## 2. Fees",
        "ARTICLE IV",
        "§ 7.",
        "4.2 Term.",
        "(a)",
        "(i)",
        "- ",
        "| a | 1 |",
        "| | b |",
        "as follows:",
        "Section 4.2",
    ],
    *[
        '"Fee" means',
        '(the "Fee")',
        "Fee",
        "The fee is due. ",
        "word " * 30,
        "x" * 90,
        "保密。",
        "😀",
        "\0",
        "\xa0",
        "\x1c",
    ],
    *["\n", "\n\n", "\r\n", " ", "\f", "____"],
]
texts = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=5), max_size=40).map("".join)


def count(texts):
    return [sum(1 + len(word) // 6 for word in text.split()) for text in texts]


def cut(text, max_tokens=250):
    return chunk(text, outline(text).sentences, "Acme", count, max_tokens)


@given(texts, st.integers(4, 60))
def test_passages_fit_and_leave_out_only_white_space(text, max_tokens):
    chunks = cut(text, max_tokens)
    edges = [0, *(edge for one in chunks for edge in (one.start, one.end)), len(text)]
    assert edges == sorted(edges)
    assert all(not text[start:end].strip() for start, end in list(pairwise(edges))[::2])
    assert all(text[one.start : one.end] == text[one.start : one.end].strip() != "" for one in chunks)
    assert max(count([one.indexed for one in chunks]), default=0) <= max_tokens


@given(texts)
def test_links_lead_to_other_text_of_the_document(text):
    spans = [(one.start, one.end) for one in cut(text, 20)]
    for (start, end), links in zip(spans, find_links(text, outline(text), spans), strict=True):
        for first, last in (link.target for link in links if not isinstance(link.target, str)):
            assert 0 <= first < last <= len(text)
            assert last <= start or end <= first


def test_each_section_is_a_passage_with_its_heading():
    openings = [SUPPLY[one.start : one.end].partition("\n")[0] for one in cut(SUPPLY)]
    assert openings == [line for line in SUPPLY.splitlines() if line.startswith("#")]


def test_a_passage_is_indexed_with_its_title_and_headings():
    text = "ARTICLE 9 TERMINATION\n\n" + "Either party may end it. " * 80
    assert cut(text)[-1].indexed.startswith("Acme | ARTICLE 9 TERMINATION\nEither party")


def test_a_long_table_is_cut_between_rows_and_keeps_its_header():
    text = "| Segment | 2023 |\n" + "\n".join(f"| Segment number {n} | {n},000 |" for n in range(90))
    chunks = cut(text)
    assert len(chunks) > 2
    assert all(text[one.start] == text[one.end - 1] == "|" and text[one.end : one.end + 1] in "\n" for one in chunks)
    assert all("| Segment | 2023 |" in one.indexed for one in chunks)
