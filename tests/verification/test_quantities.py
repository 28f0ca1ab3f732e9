from datetime import date
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from domainlm.verification.quantities import find_quantities
from domainlm.verification.terms import Wording

DATE_FORMS = ["%Y-%m-%d", "%B %d, %Y", "%b. %d, %Y", "%d %B %Y", "the %dth day of %B, %Y"]
PIECES = [*" ,.-/()$%", "5", "0", "12", "2024", "1e9", "9" * 40, "May", "two", "and", "mg", "per", "kg", "USD", "٣"]


@given(st.dates(date(1800, 1, 1), date(2100, 1, 1)), st.sampled_from(DATE_FORMS))
def test_a_date_reads_the_same_however_it_is_written(day, form):
    [found] = find_quantities(f"It ends on {day:{form}} at noon.")
    month = f"{day:%B}".lower()
    assert found.parts == (month, f"{month} {day.day}", str(day.year))


@given(st.lists(st.sampled_from([*PIECES, "two MİLLİON", "one million"]), max_size=20), st.sampled_from(["", " "]))
def test_quantities_and_terms_are_in_order_and_within_the_text(pieces, gap):
    wording = Wording(gap.join(pieces))
    edges = [edge for found in find_quantities(wording.text) for edge in (found.start, found.end)]
    assert all(one <= other for one, other in pairwise([0, *edges, len(wording.text)]))
    assert all(wording.written([term]) for term in wording.terms)
