from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from domainlm.bench.grading import holds, mark_reply, rouge_l


@pytest.mark.parametrize(
    ("reply", "answer", "is_right"),
    [
        ("1,496.5", "$1,496.5 million", True),
        ("$1.5 billion", "$1,496.5 million", True),
        ("1,496.5 thousand", "$1,496.5 million", False),
        ("$93 million", "93", True),
        ("10.7%", "0.10745", True),
        ("11%", "0.10745", False),
        ("0.2222", "22.22 percent", True),
        ("2018", "2019", False),
        ("0.3", "0", False),
        ("-12", "(12)", True),
        ("12", "-12", False),
        ("The answer is **42**.", "42", True),
        ("The Data Center.", "data center", True),
        ("b, c and", "c and b", True),
        ("not entailed", "entailed", False),
        ("Vitamin A", "Vitamin", False),
    ],
)
def test_an_answer_is_right_in_any_usual_form(reply, answer, is_right):
    assert mark_reply(reply, answer, 0, partly=False).correct is is_right


def test_tolerance_is_a_share_of_the_reference():
    assert [mark_reply(reply, "$1000", 0.1, False).correct for reply in ("1090", "1110")] == [True, False]


def test_a_reply_that_hedges_between_numbers_is_unreadable_and_wrong():
    mark = mark_reply("It is 5 or perhaps 7.", "5", 0, False)
    assert (mark.fault, mark.correct, mark.score) == ("unreadable", False, 0)


def test_figures_that_only_repeat_the_question_are_not_its_answer():
    reply = "The change from 2018 to 2019 was $130 million."
    assert mark_reply(reply, "130 million", 0, False, "What was the change between 2018 and 2019?").correct
    assert mark_reply(reply, "130 million", 0, False, "What was the change?").fault == "unreadable"


def test_short_text_scores_the_words_that_it_shares():
    assert mark_reply("fixed price contracts", "fixed-price type", 0, partly=True).score == pytest.approx(2 / 3)


def test_a_passage_holds_a_figure_or_a_phrase_but_not_a_stray_no():
    passage = "There is no cap. Supplier shall carry insurance of $250,000 for each claim."
    assert [holds(passage, one) for one in ("250000", "25,000", "each claim", "claim each", "No")] == [1, 0, 1, 0, 0]


@given(*[st.lists(st.sampled_from("bcde"), min_size=1, max_size=12)] * 2)
def test_rouge_l_rests_on_the_longest_common_subsequence(first, second):
    @cache
    def longest(i, j):
        if i < 0 or j < 0:
            return 0
        return longest(i - 1, j - 1) + 1 if first[i] == second[j] else max(longest(i - 1, j), longest(i, j - 1))

    expected = 2 * longest(len(first) - 1, len(second) - 1) / (len(first) + len(second))
    assert rouge_l(" ".join(first), " ".join(second)) == pytest.approx(expected)
