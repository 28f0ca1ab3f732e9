import pytest
from hypothesis import given
from hypothesis import strategies as st


def both_ways(sentence):
    """The source and the claim: "a b d" and "a c d" from "a [b|c] d"."""
    before, _, rest = sentence.partition("[")
    choice, _, after = rest.partition("]")
    return [" ".join(f"{before}{words}{after}".split()) for words in choice.split("|")]


@pytest.mark.parametrize(
    "sentence",
    [
        "The tenant [shall|must] pay the rent.",
        "The tenant [shall not|is prohibited from] parking here.",
        "The tenant [may|has the right to] renew.",
        "Give [one|1] tablet.",
        "Pay within [thirty (30) days|30 days].",
        "Pay [Five Thousand Dollars ($5,000)|$5,000] now.",
        "Sales were [$1.5 million|1,500,000 dollars].",
        "Sales were [$383,285 million|$383.3 billion].",
        "Sales were [USD 2 billion|two billion dollars].",
        "Rates rose [5%|five percent].",
        "Rates rose [25 basis points|0.25 percentage points].",
        "Give [1 g|1,000 milligrams] by mouth.",
        "Give 5 mg [b.i.d.|twice a day] with food.",
        "Pay in the [fifth|5th] week.",
        "Pay [twice|two times] a year.",
        "Sales grew in the first [nine|9] months.",
        "The [Authorised|Authorized] Party may sign.",
        "It treats [anaemia|anemia] in adults.",
        "The term is [12 months|one year].",
        "It ends on [January 5, 2021|the 5th day of January, 2021].",
        "It ends on [Sept. 30, 2021|2021-09-30].",
        "It ends on [12/31/2021|31 December 2021].",
        "It [does not|doesn’t] apply.",
        "Give [not less than|at least] 10 days' notice.",
        "Pay [not later than|within] twenty-one days after delivery.",
        "Acme [(the “Seller”)|] owns the mill.",
    ],
)
def test_harmless_rewordings_need_no_model(check, sentence):
    assert check(*both_ways(sentence)).status == "reworded"


@pytest.mark.parametrize(
    ("sentence", "reason"),
    [
        ("Pay within [30|60] days.", "figure"),
        ("Pay within [thirty (30)|sixty (30)] days.", "figure"),
        ("Sales were $5 [million|billion].", "figure"),
        ("Sales were $5 [million|].", "figure"),
        ("Margin was [-2.5|2.5]% in the quarter.", "figure"),
        ("Give [0.5|5] mg.", "figure"),
        ("Count [10⁶|10⁹] cells.", "figure"),
        ("See Section [4.1|4.10] for the price.", "figure"),
        ("Sales rose from [10 to 20|20 to 10] units.", "figure"),
        ("Give 5 [mg|mcg] daily.", "unit"),
        ("Give 5 [mg/kg|mg] daily.", "unit"),
        ("Pay within 10 [business days|days].", "unit"),
        ("Pay [$|€]500 now.", "unit"),
        ("Rates rose 2 [percentage points|percent].", "unit"),
        ("It ends on [May|March] 5, 2021.", "date"),
        ("It ends on May [5|6], 2021.", "date"),
        ("The tenant shall [not|] sublet.", "negation"),
        ("The tenant shall [|not] sublet.", "negation"),
        ("[No party|Party] may assign it.", "negation"),
        ("The drug [cannot|can] be crushed.", "negation"),
        ("Give [not less|less] than 10 days' notice.", "negation"),
        ("The tenant shall [not, without cause,|] leave.", "negation"),
        ("[Neither the Buyer nor the|The] Seller may resell.", "negation"),
        ("[The court did not find that|] Acme breached the lease.", "negation"),
        ("The tenant [shall|may] pay the rent.", "modality"),
        ("The tenant [shall|may] be entitled to a refund.", "modality"),
        ("Doses [should|must] be halved.", "modality"),
        ("The drug [may cause|causes] a rash.", "modality"),
        ("The [Buyer shall pay the Seller|Seller shall pay the Buyer].", "party"),
        ("[Acme sued Beta|Beta sued Acme].", "party"),
        ("The [nurse blamed the clerk|clerk blamed the nurse].", "party"),
        ("The Buyer shall [pay|be paid by] the Seller.", "party"),
        ("The laws of [Ohio|Texas] govern.", "party"),
        ("Notice is due [before|after] delivery.", "opposite"),
        ("Give notice [no later than|within] 30 days before expiry.", "opposite"),
        ("Bring a passport [and|or] a visa.", "opposite"),
        ("It is for doses of 5 mg [or|and] more.", "opposite"),
        ("Such use is [lawful|unlawful].", "opposite"),
        ("It causes [hypertension|hypotension].", "opposite"),
        ("The licence is [non-exclusive|exclusive].", "opposite"),
        ("The [lessor|lessee] pays.", "opposite"),
        ("It applies under section 4([a|b]).", "opposite"),
        ("The tenant may sublet [only if the landlord agrees|].", "qualifier"),
        ("[If the rent is late, the|The] landlord may enter.", "qualifier"),
        ("The tenant shall not sublet [without consent|].", "qualifier"),
        ("The fee is [up to|] $500.", "qualifier"),
        ("[Only members|Members] may vote.", "qualifier"),
        ("Members may [|only] vote.", "qualifier"),
        ("Patients [who are stable|] may go home.", "qualifier"),
        ("[The plaintiff alleges that|] Acme broke the seal.", "qualifier"),
        ('The tenant [shall pay the rent|"must pay the rent"].', "quotation"),
    ],
)
def test_rules_catch_what_a_credulous_model_would_pass(check, sentence, reason):
    claim = check(*both_ways(sentence))
    assert (claim.supported, claim.check, claim.score) == (False, reason, 0)


@pytest.mark.parametrize(
    ("source", "answer"),
    [
        ("The Buyer shall pay the Seller.", "The Seller must be paid by the Buyer."),
        ("The lease binds Acme and Beta.", "The lease binds Beta and Acme."),
        ("No party may assign it.", "A party may not assign it."),
        ("The notice is not valid in Ohio.", "The notice is invalid in Ohio."),
        ("The tenant shall not sublet.", "The tenant cannot sublet."),
        ("The board did not meet, but it approved the plan.", "The board approved the plan."),
        ("The landlord may enter if the rent is late.", "If the rent is late, the landlord may enter."),
        ("Sales were $4,870 in May.", "Sales were about $4.9 thousand in May."),
    ],
)
def test_rules_leave_true_paraphrases_to_the_model(check, source, answer):
    claim = check(source, answer)
    assert (claim.status, claim.check) == ("entailed", "model")


def test_a_reason_quotes_both_sides(check):
    claim = check("Pay within thirty (30) days.", "Pay within 45 days.")
    assert (claim.status, claim.reason) == (
        "contradicted",
        "it says '45 days' where the source says 'thirty (30) days'",
    )


def test_an_invented_figure_is_not_saved_by_the_question_or_by_another_sentence(check):
    source = "The Supplier shall carry insurance. The fee is $100,000."
    claim = check(source, "The Supplier shall carry $100,000 of insurance.", "Is the cover $100,000?")
    assert (claim.status, claim.check) == ("unsupported", "figure")


def test_a_condition_that_the_question_sets_need_not_be_repeated(check):
    source = "If the rent is late, the landlord may enter."
    assert check(source, "The landlord may enter.", "What happens when the rent is late?").supported


@given(st.decimals(0, 10**7, places=2), st.decimals(0, 10**7, places=2), st.sampled_from(["{} mg", "${}", "{}%"]))
def test_figures_agree_exactly_when_they_are_equal(check, one, other, form):
    source = f"The limit is {form.format(f'{one:,}')} in all."
    assert check(source, f"The limit is {form.format(f'{one.normalize():f}')} in all.").supported
    assert check(source, f"The limit is {form.format(other)} in all.").supported == (one == other)
