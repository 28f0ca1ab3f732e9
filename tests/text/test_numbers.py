from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from domainlm.text.numbers import spoken_numbers, stated_scale, written_numbers


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("1,234.50 and .5", ["1234.5", "0.5"]),
        ("12.5% or 3 per cent", ["0.125", "0.03"]),
        ("$1.2 million, €3bn, $40k and 7 in thousands", ["1.2e6", "3e9", "4e4", "7e3"]),
        ("a 5m fence and $5 more", ["5", "5"]),
        ("fell by -4, −$3 and $-2", ["-4", "-3", "-2"]),
        ("2019-2020, 10%-12%", ["2019", "2020", "0.1", "0.12"]),
        ("1,5 and 12,3456", ["1", "5", "12", "3456"]),
        ("B12, A1c and x_2", []),
        ("1.5e3", ["1500"]),
        ("(see 4) and (5 or so)", ["4", "5"]),
    ],
)
def test_written_numbers_have_their_sign_and_scale(text, values):
    assert [number.value for number in written_numbers(text)] == list(map(Decimal, values))


@pytest.mark.parametrize("text", ["(1,234)", "($1,234)", "$(1,234)", "$ ( 1234 )", "(1,234)%", "(1,234 million)"])
def test_an_accountants_brackets_are_noted(text):
    [number] = written_numbers(text)
    assert (number.figure, number.bracketed, text[number.start : number.end]) == (1234, True, text)


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("twenty-six", ["26"]),
        ("a hundred and five", ["105"]),
        ("two thousand five hundred", ["2500"]),
        ("ninety eight point six", ["98.6"]),
        ("point five", ["0.5"]),
        ("one twenty over eighty", ["1", "20", "120", "80"]),
        ("one oh two", ["1", "0", "2", "102"]),
        ("four and five", ["4", "5"]),
        ("twelve and a half", ["12.5"]),
        ("twice, on the twenty-first or thirtieth", ["2", "21", "30"]),
        ("someone often", []),
    ],
)
def test_spoken_numbers_have_every_reading(text, values):
    assert [number.figure for number in spoken_numbers(text)] == list(map(Decimal, values))


@pytest.mark.parametrize(
    ("text", "scale"),
    [
        ("(In millions, except per share)", "million"),
        ("$ in thousands", "thousand"),
        ("Sales (€ million)", "million"),
        ("sales of $5 million", None),
        ("in millions, and shares in thousands", None),
    ],
)
def test_a_scale_is_stated_only_by_one_heading(text, scale):
    assert stated_scale(text) == scale


@given(
    st.decimals(-(10**9), 10**9, places=2),
    st.sampled_from(["{:f}", "{:,f}"]),
    st.sampled_from([("", "1"), ("%", "0.01"), (" per cent", "0.01"), (" Million", "1e6"), ("bn", "1e9")]),
)
def test_a_written_number_reads_back_with_its_span(figure, form, scale):
    written = form.format(figure) + scale[0]
    [number] = written_numbers(text := f"It was {written}, they say.")
    assert (number.value, text[number.start : number.end]) == (figure * Decimal(scale[1]), written)


def spelt(number):
    small = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
    words = dict(enumerate(f"{small} seventeen eighteen nineteen".split(), 1))
    tens = ["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"]
    words |= dict(zip(range(20, 100, 10), tens, strict=True))
    for size, name in ((1000, "thousand"), (100, "hundred")):
        if number >= size:
            return f"{spelt(number // size)} {name}" + (f" and {spelt(number % size)}" if number % size else "")
    return words.get(number) or f"{words[number - number % 10]}-{words[number % 10]}"


@given(st.integers(1, 999_999), st.sampled_from([str, str.title, str.upper]))
def test_a_number_in_words_has_one_reading(number, case):
    assert [found.value for found in spoken_numbers(case(f"Pay {spelt(number)} dollars."))] == [number]
