import pytest

from domainlm.text.outline import outline


def headings_at(text, words):
    return next(one.headings for one in outline(text).sentences if words in text[one.start : one.end])


def lead_in_at(text, words):
    span = next(one.lead_in for one in outline(text).sentences if words in text[one.start : one.end])
    return span and text[slice(*span)]


def test_a_statutes_parts_nest_and_have_their_citations():
    text = (
        "§63. Taxable income\n\n(c) Standard deduction\n\nIn the case of-\n\n(1) a return by-\n\n(A) a spouse, or\n\n"
        "(B) an heir,\n\n(2) a trust.\n\n(h) Other rules\n\nNone apply.\n\n(i) Last rule\n\nIt ends here.\n"
    )
    sections = {key: text[start:end] for key, (start, end) in outline(text).sections.items()}
    assert sections["63(c)(1)(b)"] == "(B) an heir,"
    assert sections["63(c)(2)"] == "(2) a trust."
    assert headings_at(text, "It ends") == ("§63. Taxable income", "(i) Last rule")


def test_a_table_of_contents_is_not_the_section():
    text = (
        "1. Fees 2\n2. Term 3\n\n1. Fees\n\nThe fee is due in May of each year.\n\n2. Term\n\nIt lasts for ten years."
    )
    start, end = outline(text).sections["2"]
    assert text[start:end] == "2. Term\n\nIt lasts for ten years."


def test_a_sentence_that_opens_with_a_citation_is_no_heading():
    assert headings_at("3. Term\n\nSection 9 shall survive.\nIt binds heirs.", "binds") == ("3. Term",)


@pytest.mark.parametrize(
    "stray", ["See Brief 26, and n. 17.", "See 83 Stat.\n\n86. It deals with water.", "It was so held. P. 20."]
)
def test_a_page_or_a_note_that_ends_a_citation_opens_no_section(stray):
    found = outline(f"1. The Compact applies. {stray}\n\nSo we affirm. 2. The statutes stand.")
    assert {sentence.headings for sentence in found.sentences} == {("1.",), ("2.",)}
    assert set(found.sections) == {"1", "2"}


@pytest.mark.parametrize(
    "text", ["14. The fee is due.", "It now reads:\n14. The fee is due.", "So.\n\n14. Fees\n\nPay."]
)
def test_a_clause_may_stand_without_its_neighbours(text):
    assert set(outline(text).sections) == {"14"}


@pytest.mark.parametrize(
    "lead_in",
    ["The tenant shall not:", "**The tenant shall not:**", "The tenant shall not --", "- The tenant shall not:"],
)
@pytest.mark.parametrize("marks", [("(a)", "(b)"), ("1.", "2."), ("1)", "2)"), ("-", "-")])
def test_each_item_has_its_lists_lead_in(lead_in, marks):
    text = f"{lead_in}\n{marks[0]} sublet the shop;\n{marks[1]} keep pets.\n\nThe rent is due in May."
    assert [lead_in_at(text, words) for words in ("sublet", "pets", "rent")] == [lead_in, lead_in, None]


def test_a_list_goes_on_after_a_list_within_it():
    text = "The tenant shall not:\n(a) keep:\n(i) dogs; or\n(ii) cats; or\n(b) sublet."
    assert [lead_in_at(text, words) for words in ("cats", "sublet")] == ["(a) keep:", "The tenant shall not:"]


def test_a_contracts_preamble_is_no_lead_in_to_its_clauses():
    assert lead_in_at("The parties agree as follows:\n1. The fee is due.\n2. It lasts a year.", "year") is None
    assert lead_in_at("You agree not to do the following:\n1. Smoke.\n2. Keep pets.", "pets")
