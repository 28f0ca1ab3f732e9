import csv
import json
import math
import zipfile
from pathlib import Path

import pytest

import domainlm
from domainlm import cache
from domainlm.progress import log
from domainlm.prompting.labelling import Ballot
from domainlm.prompting.tally import tally
from domainlm.readers import read_rows
from domainlm.types import Scores
from tests.models.mock_server import Cut, Raw, whole_prompt
from tests.tiny import prose


class Biased:
    """Prefers "up" by far, and "down" a little more when the text says so."""

    name, can_score = "biased", True

    def __init__(self, interrupt_after=None):
        self.scored, self.interrupt_after = [], interrupt_after

    def fingerprint(self):
        return self.name

    def score(self, requests, finished=None):
        results = []
        for index, request in enumerate(requests):
            if len(self.scored) == self.interrupt_after:
                raise KeyboardInterrupt
            self.scored.append(text := request.prompt[-2].content)
            odds = 3 if "fell" in text else 1 / 3 if "rose" in text else 1
            results.append(Scores([math.log(0.9), math.log(0.01 * odds)]))
            if finished:
                finished(index, results[-1])
        return results


def says_label(request):
    return json.dumps({"label": "down" if "fell" in request["messages"][0]["content"] else "up"})


def test_the_models_prior_is_taken_out():
    texts, labels = ["Sales rose.", "Sales fell."], ["up", "down"]
    raw = domainlm.classify(texts, labels, Biased(), overrides={"prior": "none"})
    assert [row.label for row in raw.rows] == ["up", "up"]
    rows = domainlm.classify(texts, labels, Biased()).rows
    assert [row.probabilities for row in rows] == [pytest.approx({"up": p, "down": 1 - p}) for p in (0.75, 0.25)]


def test_a_table_is_taken_to_be_mixed_only_if_the_user_says_so():
    texts = ["Sales fell.", "Costs fell.", "Sales were flat.", "Prices fell."]
    assert domainlm.classify(texts[:2], ["up", "down"], Biased()).counts == {"down": 2}
    rows = domainlm.classify(texts, ["up", "down"], Biased(), overrides={"prior": "rows"}).rows
    assert rows[2].probabilities["down"] == pytest.approx(1 / (1 + 3**0.75))


def test_a_model_that_gives_every_row_one_label_is_pointed_out(caplog, monkeypatch):
    monkeypatch.setattr(log, "propagate", True)
    domainlm.classify([f"Sales fell {n}%." for n in range(30)], ["up", "down"], Biased())
    assert "labels most rows 'down'" in caplog.text


def test_a_local_model_gives_each_row_what_it_gets_alone(tiny_model):
    model = domainlm.load_model(tiny_model(), precision="float32")
    texts, labels = [prose(seed, 10 * seed) for seed in (1, 3, 2)], ["net", "net interest", "fever"]
    keys = {"examples.rows": [{"text": "a", "label": "net"}, {"text": "b", "label": "Fever"}]}
    for text, row in zip(texts, domainlm.classify(texts, labels, model, overrides=keys).rows, strict=True):
        [alone] = domainlm.classify([text], labels, model, overrides=keys).rows
        assert row.probabilities == pytest.approx(alone.probabilities, abs=1e-4)
        assert sum(row.probabilities.values()) == pytest.approx(1)
        assert row.label == max(labels, key=row.probabilities.get)


def test_a_long_row_drops_examples_and_a_longer_one_fails_alone(cli, tiny_model):
    Path("rows.txt").write_text(f"The bank\n{prose(1, 200)}\n{prose(2, 900)}\n")
    Path("shots.csv").write_text(f"text,label\n{prose(3, 40)},a\n{prose(4, 40)},b\n")
    outcome = cli(
        "classify", "rows.txt", "--labels", "a,b", "--examples", "shots.csv", "--model", tiny_model(), "--json"
    )
    assert [json.loads(line)["label"] is None for line in outcome.out.splitlines()] == [False, False, True]
    assert "examples were dropped to fit the context (1 of 3 rows)" in outcome.err
    assert "rows.txt:3: the prompt has" in outcome.err
    assert outcome.status == 0


def test_an_invalid_reply_is_fed_back_and_a_row_that_stays_invalid_fails(server):
    def respond(request):
        text, is_retry = request["messages"][0]["content"], len(request["messages"]) > 1
        return (
            "up, I think"
            if "stubborn" in text
            else '{"label": "sideways"}'
            if "slow" in text and not is_retry
            else '{"label": "UP"}'
        )

    server.respond = respond
    result = domainlm.classify(
        ["quick", "slow", "stubborn", "quick too"], ["up", "down"], server.model, instruction="Trend?"
    )
    assert [row.label for row in result.rows] == ["up", "up", None, "up"]
    assert "no valid label in 3 attempts" in str(result.rows[2].error)
    assert (result.models[0].retry_rate, len(server.requests)) == (0.5, 1 + 2 + 3 + 1)
    assert any("That is invalid: the reply gives 'sideways'" in text for text in server.prompts())
    assert all(text.startswith("Trend?") for text in server.prompts())


@pytest.mark.parametrize(
    ("reply", "is_reasoning"),
    [
        (Cut("And so on. " * 300), False),
        ("And so on. " * 300, False),
        ("\n", False),
        (Cut("<think>" + "Hmm. " * 300), True),
        ("<think>Hmm.</think>" + "And so on. " * 300, True),
        (Cut(""), True),
    ],
)
def test_an_aimless_model_gets_little_room_again_unless_it_was_reasoning(server, reply, is_reasoning):
    server.respond = lambda request: '{"label": "up"}' if request["messages"][1:] else reply
    [row] = domainlm.classify(["Sales rose."], ["up", "down"], server.model).rows
    first, second = server.requests
    assert row.label == "up"
    if is_reasoning:
        assert second["max_tokens"] == first["max_tokens"]
    else:
        assert second["max_tokens"] < 50 and len(whole_prompt(second)) < 1000


def test_runs_vote_and_the_summary_gives_their_consistency(cli, server):
    Path("rows.txt").write_text("steady\nwavering\n")
    server.respond = lambda r: json.dumps({"label": "down" if "wavering" in whole_prompt(r) and r["seed"] else "up"})
    outcome = cli("classify", "rows.txt", "--labels", "up,down", "--model", server.model, "--runs", 4, "--json")
    assert [json.loads(line)["probabilities"]["down"] for line in outcome.out.splitlines()] == [0, 0.75]
    assert "Consistency  50.0% for " in outcome.err and "Retry rate" not in outcome.err


def test_a_scoring_and_a_generating_model_vote_together(server):
    server.says('{"label": "down"}')
    [row] = domainlm.classify(["Sales rose."], ["up", "down"], Biased(), server.model).rows
    assert (row.label, row.probabilities["up"]) == ("down", pytest.approx(0.375))


def test_a_hard_vote_counts_ballots_and_a_soft_one_their_confidence():
    ballots = [Ballot({"a": p, "b": 1 - p}) for p in (0.55, 0.55, 0.1)]
    assert (tally(ballots, "hard")[0], tally(ballots, "soft")[0]) == ("a", "b")
    assert tally(ballots[1:], "hard") == ("b", {"a": 0.5, "b": 0.5})


def test_an_interrupted_batch_resumes_and_then_leaves_nothing_behind():
    texts, labels = [f"Sales {'fell' if n % 3 else 'rose'} {n}%." for n in range(10)], ["up", "down"]
    with pytest.raises(KeyboardInterrupt):
        domainlm.classify(texts, labels, Biased(interrupt_after=6))
    [journal] = cache.folder("replies").glob("*/*")
    journal.write_text(journal.read_text()[:-9])  # As a kill in mid-write leaves it.
    resumed = domainlm.classify(texts, labels, model := Biased())
    assert sum("Sales" in text for text in model.scored) == 5
    assert resumed.rows == domainlm.classify(texts, labels, Biased()).rows
    assert not list(cache.folder("replies").iterdir())


TABLE = [
    ["id", "text", "Label", "change"],
    ["007", "=HYPERLINK(1) sales fell", "mine", "-4.5"],
    ["8", "@SUM(A1), it\nrose", "", "1.10"],
]


@pytest.fixture
def label_table(cli, server):
    with Path("rows.csv").open("w", newline="") as file:
        csv.writer(file).writerows(TABLE)
    server.respond = says_label
    return lambda *flags: cli("classify", "rows.csv", "--labels", "up,down", "--model", server.model, *flags)


def test_the_table_comes_back_with_new_columns_and_no_formulas(label_table):
    assert "Table   out.csv" in label_table("--out", "out.csv").out
    with Path("out.csv").open(newline="") as file:
        assert list(csv.reader(file)) == [
            [*TABLE[0], "predicted_label", "predicted_p_up", "predicted_p_down"],
            ["007", "'=HYPERLINK(1) sales fell", "mine", "-4.5", "down", "0.0", "1.0"],
            ["8", "'@SUM(A1), it\nrose", "", "1.10", "up", "1.0", "0.0"],
        ]


@pytest.mark.parametrize("name", ["out.xlsx", "out.jsonl", "out.json"])
def test_formats_with_types_keep_each_cell_as_it_was(label_table, name):
    label_table("--out", name)
    rows = [row.fields for row in read_rows(name)]
    assert [(row["id"], row["text"], row["change"]) for row in rows] == [(r[0], r[1], r[3]) for r in TABLE[1:]]
    assert [row["predicted_label"] for row in rows] == ["down", "up"]
    if name.endswith("xlsx"):
        assert b"<f>" not in zipfile.ZipFile(name).read("xl/worksheets/sheet1.xml")


def test_no_file_is_replaced_unasked_and_the_input_never(label_table, server):
    Path("mine.csv").write_text("precious")
    Path("link.csv").symlink_to("rows.csv")
    assert "--overwrite" in label_table("--out", "mine.csv").refusal()
    assert "this is the input" in label_table("--out", "link.csv", "--overwrite").refusal()
    assert not server.requests
    server.says(Raw(400))
    assert label_table("--out", "mine.csv", "--overwrite").status == 1
    assert Path("mine.csv").read_text() == "precious"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--labels", "up"], "2 to 1,000 labels"),
        (["--labels", "up,Up"], "twice"),
        (["--column", "body"], "rows.csv: no column is named 'body'"),
        (["--out", "out.pdf"], "cannot write a '.pdf'"),
        (["--out", "absent/out.csv"], "cannot be written here"),
        (["--examples", "rows.csv"], "rows.csv:2: 'mine' is not one of --labels"),
        (["--shots", "3"], "Add --examples"),
        (["--model", "./absent"], "no such model"),
        (["--set", "run=2"], "Did you mean 'runs'"),
    ],
)
def test_bad_input_is_refused_before_any_work(label_table, server, flags, cause):
    assert cause in label_table(*flags).refusal()
    assert not server.requests
