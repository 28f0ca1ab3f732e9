import pytest

from domainlm.assistant.asking import Assistant
from domainlm.assistant.restating import without_subject
from domainlm.passages import Passage
from domainlm.verification.verifying import Verifier
from tests.assistant.test_ask import Scripted

RENT = "The rent of the shop is due on Monday."


def plainer(claim, source, title="Lease of Shop"):
    return without_subject(claim, claim, Passage("12.md", "12.md", 0, len(source), source, headings=(title,)))


@pytest.mark.parametrize(
    ("claim", "source", "rest"),
    [
        (RENT, "On Monday the Rent is due, at the market rent.", "The rent is due on Monday."),
        ("The fee in the lease is 5.", "The fee is 5.", "The fee is 5."),
        ("Acme insures it under the shop lease.", "Acme shall insure it.", "Acme insures it."),
        ("Ohio law governs the shop lease.", "Ohio law governs this Lease.", "Ohio law governs the lease."),
    ],
)
def test_words_that_only_name_the_document_are_set_aside(claim, source, rest):
    assert plainer(claim, source) == rest


@pytest.mark.parametrize(
    ("claim", "source", "title"),
    [
        (RENT, "The Rent is due on Monday.", "Lease of Warehouse"),
        (RENT, "The Rent is due on Monday.", "Lease of Shop and Warehouse"),
        (RENT, "The Rent for the yard is due on Monday.", "Lease of Shop"),
        (RENT, "The yard Rent is due on Monday.", "Lease of Shop"),
        (RENT, "At the yard, the Rent is due on Monday.", "Lease of Shop"),
        (RENT, "The Rent is due on Monday for the yard.", "Lease of Shop"),
        (RENT, "The rent is due on Monday.", "Lease of Shop"),
        ("Acme may smoke in the shop.", "Acme may smoke outdoors.", "Lease of Shop"),
        ("The fee is stated in the lease.", "The fee is stated on the invoice.", "Lease of Shop"),
        ("Liability under the lease is capped.", "Liability under the guarantee is capped.", "Lease of Shop"),
        ("Ohio law governs the shop lease.", "Ohio law governs the head lease.", "Lease of Shop"),
    ],
)
def test_words_that_could_change_the_meaning_stay(claim, source, title):
    assert plainer(claim, source, title) == claim


@pytest.mark.parametrize(
    ("document", "reply", "status"),
    [("shop", RENT, "answered"), ("shop", RENT.replace("Monday", "Friday"), "quoted"), ("yard", RENT, "quoted")],
)
def test_an_answer_may_restate_what_its_document_is_about(index_of, document, reply, status):
    index = index_of({"shop": "The Rent is due on Monday.", "yard": "The Rent is due on Monday. Dogs are barred."})
    assistant = Assistant(index, Scripted(reply), verifier=Verifier(None))
    answer = assistant.ask("When is the rent of the shop due?", documents=[document])
    assert (answer.status, answer.answer == reply) == (status, status == "answered")
