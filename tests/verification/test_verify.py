import json

import pytest

import domainlm
from domainlm.errors import InputError
from domainlm.verification.cases import MAX_CHARACTERS
from domainlm.verification.verifying import Verifier

SOURCE = "The tenant shall pay $900 a month. The landlord shall promptly repair the roof of the main building."
REWORDED = "The landlord shall promptly mend the roof of the main building."


def write(path, *rows):
    path.write_text("".join(f"{row if isinstance(row, str) else json.dumps(row)}\n" for row in rows))
    return path


def test_the_model_is_not_loaded_until_a_claim_needs_it(tmp_path):
    verifier = Verifier(str(tmp_path))
    assert verifier.check(SOURCE, "The tenant must pay $900 a month.").supported
    assert not verifier.check(SOURCE, "The tenant may pay $900 a month.").supported
    with pytest.raises(InputError, match="not a model"):
        verifier.check(SOURCE, REWORDED)


def test_a_changed_word_is_tried_both_ways_in_one_batch_for_all_rows(judge):
    model = judge(0.95)
    verdicts = Verifier(model).check_many([(SOURCE, REWORDED), (SOURCE, REWORDED, "Who repairs the roof?")])
    assert [(verdict.supported, verdict.score) for verdict in verdicts] == [(True, 0.95)] * 2
    (batch,) = model.batches
    assert len(batch) == len(set(batch))
    assert {("repair", "mend"), ("mend", "repair")} < set(batch)


@pytest.mark.parametrize(("score", "reason"), [(0.6, "'mend' may not mean 'repair'"), (None, "too long")])
def test_a_doubtful_or_unread_claim_fails_the_answer(judge, score, reason):
    verdict = Verifier(judge(score)).check(SOURCE, f"The tenant shall pay $900 a month. {REWORDED}")
    assert [claim.status for claim in verdict.claims] == ["quoted", "unsupported"]
    assert (verdict.supported, verdict.score) == (False, score or 0)
    assert reason in verdict.claims[1].reason


@pytest.mark.parametrize("answer", ["", "...", "Here is the answer:"])
def test_an_answer_that_says_nothing_is_not_supported(answer):
    assert not Verifier(None).check(SOURCE, answer).supported


def test_rows_may_hold_a_list_of_passages_and_a_number():
    rows = [{"Source": ["It has 12 rooms.", "It is old."], "Answer": 12, "question": "How many rooms?"}]
    assert domainlm.verify(rows, model=None)[0].supported


def test_json_has_a_line_for_each_row_and_bad_rows_are_named(cli, tmp_path):
    good, wrong = ({"source": SOURCE, "answer": f"The tenant shall pay ${rent} a month."} for rent in (900, 800))
    outcome = cli("verify", write(tmp_path / "a.jsonl", good, "{broken", {"source": SOURCE}, wrong), "--json")
    rows = [json.loads(line) for line in outcome.out.splitlines()]
    assert outcome.status == 0
    assert [(row["supported"], row["score"]) for row in rows] == [(True, 1), (False, 0), (False, 0), (False, 0)]
    assert rows[3]["claims"][0]["evidence"] == [{"start": 0, "end": 34, "text": SOURCE[:34]}]
    assert "a.jsonl:2" in rows[1]["error"]
    assert "a.jsonl:3: no 'answer'" in outcome.err


def test_people_are_shown_why_a_claim_failed(cli, tmp_path):
    table = write(tmp_path / "a.csv", "source,answer", f"{SOURCE},The tenant may pay.", f"{SOURCE},{REWORDED}")
    out = cli("verify", table, "--rules-only").out
    assert "why: it says 'may' where the source says 'shall'" in out
    assert "only a model could judge" in out
    assert out.endswith("0 of 2 answers are supported.\n")


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([], "a.jsonl"),
        ([{"context": SOURCE, "answer": "x"}], "a.jsonl:1: no 'source' among the fields (context, answer)"),
        ([{"source": SOURCE, "answer": " "}], "'answer' is empty"),
        ([{"source": {"text": SOURCE}, "answer": "x"}], "'source' is not text"),
        ([{"source": SOURCE, "answer": "x" * (MAX_CHARACTERS["answer"] + 1)}], "over the limit of 100,000"),
    ],
)
def test_a_file_with_no_usable_row_is_refused(cli, tmp_path, rows, cause):
    assert cause in cli("verify", write(tmp_path / "a.jsonl", *rows), "--json").refusal()


def test_a_missing_file_and_a_bad_threshold_are_refused(cli):
    assert "no such file" in cli("verify", "absent.jsonl").refusal()
    assert "threshold" in cli("verify", "absent.jsonl", "--threshold", "90").refusal()


def test_a_models_options_are_refused_with_rules_only(cli):
    assert "--threshold is about a model" in cli("verify", "rows.csv", "--rules-only", "--threshold", 0.5).refusal()
