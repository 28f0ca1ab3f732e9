import pytest
from hypothesis import given
from hypothesis import strategies as st

from domainlm.retrieval.terms import terms_of, words
from domainlm.text.labels import broader, citations, read_label


@pytest.mark.parametrize(
    ("text", "term"),
    [
        ("under § 4(a)(2)", "section 4(a)(2)"),
        ("under Sec. 4(a)(2)", "section 4(a)(2)"),
        ("under § 4(a)(2)", "4"),
        ("the 10-K", "10k"),
        ("REPORT_10K", "10k"),
        ("hepatitis B", "hepat b"),
        ("vitamin A helps", "vitamin a"),
        ("may not assign", "not assign"),
        ("can't assign", "not assign"),
        ("$1,250,000.50", "1250000.50"),
        ("17 U.S.C. 107", "usc"),
        ("Société’s ﬁlings", "societ file"),
        ("in FY22", "2022"),
        ("保密协议", "协 议"),
    ],
)
def test_what_tells_texts_apart_survives(text, term):
    assert term in terms_of(text)


@given(st.text("aAbBsStiI'’.,-§(4) \nßéfy"))
def test_case_never_changes_the_terms(text):
    assert terms_of(text.upper()) == terms_of(text.lower()) or "ß" in text


@given(st.text())
def test_words_know_their_offsets(text):
    assert all(text[word.start : word.end] == word.text for word in words(text))


@pytest.mark.parametrize(
    ("text", "keys"),
    [
        ("what does SECTION 4.2 say", ["4.2"]),
        ("see §63(c)(2) and Article IV", ["63(c)(2)", "4"]),
        ("is 151(d) met under rule 3.6A.4?", ["151(d)", "3.6a.4"]),
        ("exhibit b and Item 1A", ["exhibit b", "item 1a"]),
        ("the section I signed for $4.20 in 2019", []),
        ("particle 5", []),
    ],
)
def test_citations_are_read_however_they_are_written(text, keys):
    assert [citation.key for citation in citations(text)] == keys


# Python's patterns take İ, ı and ſ for i and s in any letter case, and `lower` does not.
KINDS = ["Section", "ARTİCLE", "Exhıbit", "ſection", "Art.", "§", "item"]
LABELS = st.lists(st.sampled_from([*KINDS, *" .()-", "4", "4.2", "IV", "(a)", "(iv)", "B", "٣", "of the Act"]))


@given(st.sampled_from(KINDS), LABELS.map("".join))
def test_any_text_has_labels_and_citations_that_lie_within_it(kind, rest):
    for text in (rest, f"{kind} 4 {rest}"):
        assert (label := read_label(text)) is None or 0 < label.end <= len(text)
        for citation in citations(text):
            assert 0 <= citation.start < citation.end <= len(text)
            assert all(citation.key.startswith(wider) for wider in broader(citation.key))
