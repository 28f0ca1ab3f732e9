import pytest

from domainlm.assets import ROOT
from domainlm.verification.verifying import Verifier

REVENUE = "Revenue was $84 million, up from $71 million a year earlier."
ENROLLED = "Of the 340 adults enrolled, 12 withdrew."
LICENCE = "In 2021, Ostrane signed a contract under which Kelmore agreed to make Pravolin."


@pytest.mark.parametrize(
    ("source", "question", "right", "wrong"),
    [
        ("Tumour is present in three of 18 nodes.", "How many nodes were involved?", "three", "18"),
        ("Tumour is present in three of 18 nodes.", "How many positive nodes were there?", "three", "18"),
        ("Tumour is present in three of 18 nodes.", "How many nodes were examined in the biopsy?", "18", "three"),
        ("Only 9 of the 55 mice survived.", "How many mice survived?", "9", "55"),
        ("Growth was seen in 2/6 cultures.", "How many cultures were positive?", "2", "6"),
        ("Eleven cores were cut. Cancer is seen in 4 of 11 cores.", "How many cores were cut?", "11", "4"),
        (ENROLLED, "How many adults withdrew?", "12", "340"),
        (ENROLLED, "How many adults were enrolled?", "340", "12"),
        ("It has drawn $15 million of the $60 million loan.", "How much is drawn?", "$15 million", "$60 million"),
        (REVENUE, "What was revenue?", "$84 million", "$71 million"),
        (REVENUE, "What was revenue a year earlier?", "$71 million", "$84 million"),
        ("Adults take 200 mg, and children take 50 mg.", "What dose do children take?", "50 mg", "200 mg"),
        ("Income was $12 in 2022 and $19 in 2023.", "What was income in 2023?", "$19", "$12"),
        ("Income in 2021 and 2020 was $8 and $5, respectively.", "What was income in 2020?", "$5", "$8"),
        ("Income in 2021 was $8 (June 30, 2020: $5).", "What was income in 2020?", "$5", "$8"),
        (LICENCE, "Which company signed the contract?", "Ostrane", "Pravolin"),
        (LICENCE, "What is the name of the firm that signed the contract?", "Ostrane", "Kelmore"),
        ("The Landlord shall insure it, and the Tenant shall pay.", "Who insures it?", "The Landlord", "The Tenant"),
        ("The trial of Zelvatin was funded by Marlow.", "Who funded the trial?", "Marlow", "Zelvatin"),
        ("Imber sent her to Solano, who performed the biopsy.", "Who performed the biopsy?", "Solano", "Imber"),
        (LICENCE, None, *(f"The company that signed a contract in 2021 is {one}." for one in ("Ostrane", "Pravolin"))),
        ("Two of 31 loans are in default.", None, "Two loans are in default.", "31 loans are in default."),
        ("Errors were found in 14 of 90 bills.", None, "There were 90 bills.", "Errors were found in 90 bills."),
        ("In all, 10% of patients had a rash.", None, "10% of patients had a rash.", "Patients had a rash."),
    ],
)
def test_the_right_sentence_does_not_save_the_wrong_figure_or_name(check, source, question, right, wrong):
    assert [check(source, answer, question).supported for answer in (right, wrong)] == [True, False]


def test_a_total_elsewhere_does_not_answer_for_its_part(check):
    report = (ROOT / "corpora/medical/pathology-report-colectomy.md").read_text(encoding="utf-8")
    assert check(report, "26", "How many lymph nodes were positive?").reason == "the question seems to ask for 'two'"
    assert check(report, "Two", "How many lymph nodes were positive?").supported
    assert check(report, "26", "How many lymph nodes were examined?").supported


@pytest.mark.parametrize(
    ("source", "question", "answer"),
    [
        ("Acme and Beta signed the lease.", "Who signed the lease?", "Acme"),
        ("Acme, a unit of Beta, signed the lease.", "Who signed the lease?", "Acme"),
        ("Acme's study of Beta showed a gain.", "Which study showed a gain?", "Acme's study"),
        ("Hope, a film by Lee, and a play with Kim won awards.", "Which film won awards?", "Hope"),
        ("The song was performed by American singer Lee.", "Who performed the song?", "Lee"),
        ('Acme Inc. (the "Seller") agrees that the Seller shall pay.', "Who must pay?", "Acme"),
        ("Fees run between $5 and $7.", "What is the highest fee?", "$7"),
        ("The margin fell to 11% from 14%.", "What was the previous margin?", "14%"),
    ],
)
def test_where_the_words_do_not_show_a_role_an_answer_stands(check, source, question, answer):
    assert check(source, answer, question).supported


def test_what_a_name_is_said_to_be_is_tried_alone():
    def judge(pairs):
        return [float(hypothesis != "Dexalor is a company.") for _, hypothesis in pairs]

    source = "Corvin sells the antibiotic Dexalor in Japan under a licence from Ashby."
    (claim,) = Verifier(judge).check(source, "Dexalor is a company in Japan with a licence from Ashby.").claims
    assert (claim.supported, claim.reason) == (False, "the source may not mean that Dexalor is a company")
