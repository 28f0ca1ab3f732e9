import pytest
from hypothesis import given
from hypothesis import strategies as st

from domainlm.assets import ROOT
from domainlm.text.sentences import sentence_spans
from domainlm.verification.verifying import Verifier

CONTRACT = """This agreement is between Acme Widgets, Inc., an Ohio company (the "Supplier") and Beta LLC ("Buyer").

1. The Supplier shall deliver the goods within 30 days. The Buyer shall pay each
invoice within 60 days.
2. The Buyer shall not:
(a) resell the goods in Canada; or
(b) remove any trademark.
3. The Buyer may:
(a) inspect the factory.

The laws of Ohio govern. The Supplier shall not assign this agreement.

(in millions)

| | 2023 | 2022 |
| --- | --- | --- |
| Net sales | $410 | $395 |
| Other income | (56) | 33 |
"""


def evidence(claim):
    assert all(CONTRACT[excerpt.start : excerpt.end] == excerpt.text for excerpt in claim.evidence)
    return [excerpt.text for excerpt in claim.evidence]


def test_a_quotation_is_found_whatever_its_case_wrapping_and_markup(check):
    claim = check(CONTRACT, "According to the document, the buyer shall pay **each invoice** within 60 days [2].")
    assert claim.status == "quoted"
    assert evidence(claim) == ["The Buyer shall pay each\ninvoice within 60 days."]
    assert claim.span == (CONTRACT.index("The Buyer shall pay"), CONTRACT.index("\n2."))


@pytest.mark.parametrize(("source", "answer"), [("Keep at 20 ℃.", "Keep at 20 ℉."), ("Na ↑", "Na ↓"), ("दिन", "दान")])
def test_a_sign_or_a_vowel_mark_is_part_of_a_quotation(source, answer):
    assert [Verifier(None).check(source, text).supported for text in (source, answer)] == [True, False]


def test_an_item_is_read_with_its_own_lead_in(check):
    claim = check(CONTRACT, "The Buyer must not remove any trademark.")
    assert (claim.status, evidence(claim)) == ("reworded", ["2. The Buyer shall not:", "(b) remove any trademark."])
    assert check(CONTRACT, "The Buyer may remove any trademark.").check == "negation"
    assert check(CONTRACT, "The Buyer may inspect the factory.").supported


def test_a_list_in_the_answer_is_read_with_its_lead_in_too():
    claims = Verifier(None).check(CONTRACT, "The Buyer may:\n- inspect the factory\n- remove any trademark").claims
    assert [(claim.text, claim.supported) for claim in claims] == [
        ("- inspect the factory", True),
        ("- remove any trademark", False),
    ]


def test_no_lead_in_of_a_deep_list_goes_unchecked():
    answer = "".join(f"- Level{n} holds:\n" for n in range(2000)) + "- inspect the factory"
    claims = Verifier(None).check(CONTRACT, answer).claims
    assert len(claims) > 1990
    assert not any(claim.supported for claim in claims)


@pytest.mark.parametrize(
    ("answer", "supported"),
    [
        ("Net sales were $410 million in 2023.", True),
        ("Net sales were $395 million in 2023.", False),
        ("Net sales were $410 billion in 2023.", False),
        ("Net sales were $33 million in 2022.", False),
        ("Other income was a loss of $56 million in 2023.", True),
        ("Other income was $56 million in 2023.", False),
        ("| Net sales | $395 | $410 |", False),
    ],
)
def test_a_figure_belongs_to_its_row_column_scale_and_sign(check, answer, supported):
    assert check(CONTRACT, answer).supported == supported


def test_a_party_may_go_by_its_name_or_its_defined_term(check):
    assert check(CONTRACT, "Acme must deliver the goods within 30 days.").status == "reworded"
    assert check(CONTRACT, "Beta must deliver the goods within 30 days.").check == "party"


def test_a_claim_may_join_two_sentences_but_not_splice_them(check):
    joined = check(CONTRACT, "The Supplier delivers the goods within 30 days, and the laws of Ohio govern.")
    assert (joined.status, len(joined.evidence)) == ("entailed", 2)
    assert not check(CONTRACT, "The Supplier shall deliver the goods within 60 days.").supported
    assert (
        not Verifier(None).check("Do not use in pregnancy. Aspirin is safe.", "In pregnancy aspirin is safe.").supported
    )


def test_a_pronoun_brings_the_sentence_that_it_refers_to(check):
    source = "Zorvex is a statin. It is contraindicated in pregnancy."
    assert check(source, "Zorvex is contraindicated in pregnancy.").span == (0, len(source))


@pytest.mark.parametrize(
    ("question", "answer", "status"),
    [
        ("How soon must the Supplier deliver?", "thirty days", "found"),
        ("How soon must the Supplier deliver?", "60 days", "contradicted"),
        ("What were net sales in 2022?", "$395 million", "found"),
        ("What were net sales in 2022?", "$410", "contradicted"),
        ("Which laws govern?", "Ohio.", "found"),
        ("Which laws govern?", "Canada", "unsupported"),
        ("Which laws govern?", "laws", "unsupported"),
        ("Which laws govern?", "the", "unsupported"),
        ("Can Acme assign this agreement?", "No.", "entailed"),
        ("Can Acme assign this agreement?", "Yes", "contradicted"),
        ("Which laws govern?", "Yes.", "unsupported"),
        (None, "Yes.", "unsupported"),
    ],
)
def test_a_short_answer_is_read_with_its_question(check, question, answer, status):
    assert check(CONTRACT, answer, question).status == status


def test_a_short_answer_may_not_cut_a_unit_short(check):
    assert not check("The dose is 5 mg/kg daily.", "5 mg", "What is the dose?").supported


def test_a_wrong_yes_fails_even_with_a_true_sentence_after_it(judge):
    answer = "Yes, the Supplier shall not assign this agreement."
    verdict = Verifier(judge(1.0)).check(CONTRACT, answer, "Can the Supplier assign this agreement?")
    assert [claim.status for claim in verdict.claims] == ["contradicted", "quoted"]


def test_the_right_one_of_many_like_sentences_is_found(check):
    source = " ".join(f"Tenant {n} shall{' not' * (n % 2)} pay ${n + 7} a week." for n in range(3000))
    assert check(source, "Tenant 2500 must pay $2,507 a week.").status == "reworded"
    assert check(source, "Tenant 2501 must pay $2,508 a week.").check == "negation"


def test_the_end_of_an_endless_sentence_is_still_read(check):
    source = (
        "; ".join(f"the tenant shall keep room {n} clean" for n in range(2000)) + "; the landlord shall fix the roof"
    )
    assert check(source, "The landlord must fix the roof.").supported


@pytest.mark.parametrize("name", ["legal/supply-agreement.md", "medical/drug-label-tavrelogepant.md"])
def test_every_sentence_of_a_document_is_a_quotation_of_it(name):
    text = (ROOT / "corpora" / name).read_text(encoding="utf-8")
    sentences = [text[start:end] for start, end in sentence_spans(text)]
    answers = [text, *(sentence for sentence in sentences if len(sentence.split()) > 3)]
    verdicts = Verifier(None).check_many((text, answer) for answer in answers)
    assert [claim.text for verdict in verdicts for claim in verdict.claims if claim.status != "quoted"] == []


PIECES = [*'.,;:()|"-$%/\n', "not", "shall", "may", "if", "Acme", "Beta", "pay", "by", "5", "0", "mg", "May", "no", "a"]
TEXT = st.lists(
    st.sampled_from([*PIECES, "one", "(a)", "of", "Who", "paid", "many", "2020", "\ud800", "é", "合"]), max_size=25
).map(" ".join)


@given(TEXT, TEXT, TEXT)
def test_any_text_gets_a_verdict_whose_evidence_is_the_sources(source, answer, question):
    verdict = Verifier(lambda pairs: [0.5] * len(pairs)).check(source, answer, question)
    assert 0 <= verdict.score <= 1
    for claim in verdict.claims:
        assert claim.evidence or not claim.supported
        assert all(source[excerpt.start : excerpt.end] == excerpt.text for excerpt in claim.evidence)
