import json
import re
from pathlib import Path
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from domainlm import build_corpus, settings
from domainlm.corpus import prepare, prepare_lessons
from domainlm.corpus.comprehension.mining import mine
from domainlm.corpus.comprehension.passages import passages
from domainlm.corpus.comprehension.patterns import Patterns
from domainlm.corpus.rules import Comprehension
from domainlm.errors import Failure
from domainlm.text.sentences import sentence_spans
from tests.corpus.texts import contents, prose, read_rows, write_rows
from tests.models.mock_server import Cut, Raw
from tests.models.mock_server import server as server

ON = {"comprehension.enabled": True}
FIRST = "The bank raised its lending rate twice during the spring."
SECOND = "demand for new mortgages fell in every region"
DEFINED = '"Premises" means the second floor of the warehouse on Quay Street.'


@pytest.fixture(scope="module")
def patterns():

    return settings.load(Patterns, Path(Comprehension().patterns))


def mined(text, patterns):
    """What is shown and asked, over enough seeds to meet every wording."""
    results = [mine(text, sentence_spans(text), patterns, 3, Random(seed)) for seed in range(30)]
    return {(shown, task) for shown, tasks in results for task in tasks}


def lessons_of(built):
    rows = read_rows(built.corpus.folder / "comprehension").values()
    return [row | json.loads(row["metadata"]) for row in rows]


def general(built):
    return [lesson["text"] for lesson in lessons_of(built) if "document" not in lesson]


@pytest.mark.parametrize(
    ("text", "kind", "asked", "answer"),
    [
        (DEFINED, "definition", "Premises", "The second floor of the warehouse on Quay Street."),
        ("We timed the Court of Final Appeal (CFA) sittings.", "definition", "CFA", "Court of Final Appeal."),
        ("We measured it by mass spectrometry (MS).", "definition", "MS", "Mass spectrometry."),
        (
            "The trial was stopped after six months because too few patients had enrolled.",
            "cause",
            "The trial was stopped after six months.",
            "Because too few patients had enrolled.",
        ),
        (
            "Gross margin declined in the\nthird quarter, mainly due to higher freight costs.",
            "cause",
            "Gross margin declined in the third quarter.",
            "Higher freight costs.",
        ),
        (f"{FIRST} As a result, {SECOND}.", "cause", FIRST, f"{SECOND.capitalize()}."),
        (f"{FIRST} Therefore, {SECOND}.", "inference", "as a conclusion", "Yes."),
        (f"{FIRST} However, {SECOND}.", "inference", "as a conclusion", "No. The second stands in contrast"),
        (
            "(b) If the Tenant fails to pay the rent, the Landlord may end this lease by notice.",
            "inference",
            "the Tenant fails to pay the rent",
            "The Landlord may end this lease by notice.",
        ),
        (
            "9.2 Governing Law. This Agreement is governed by the laws of the State of Averne and by no others.",
            "summary",
            "This Agreement is governed",
            "Governing Law.",
        ),
        (
            "The dose was lowered in the second week because mRNA levels had risen sharply.",
            "cause",
            "What reason",
            "mRNA levels had risen sharply.",
        ),
    ],
)
def test_a_text_gives_the_task_that_its_wording_holds(patterns, text, kind, asked, answer):
    tasks = [task for _, task in mined(text, patterns)]
    assert any(task.kind == kind and asked in task.question and task.answer.startswith(answer) for task in tasks), tasks


@pytest.mark.parametrize(
    "text",
    [
        "The appeal was dismissed not because it was late, but because it had no merit at all.",
        "The Supplier shall pay any amounts that were due to the carrier of the goods.",
        "Since the end of the year, prices of imported goods have risen in every month.",
        "The samples went to the central laboratory (USA).",
        "| The margin was lower in the quarter because freight cost far more than before. | 12 |",
        f"{FIRST}\n\nHowever, {SECOND}.",
    ],
)
def test_wording_that_only_looks_like_a_relation_gives_no_task(patterns, text):
    assert not mined(text, patterns)


def test_a_title_or_an_ending_that_is_asked_for_is_not_in_the_passage(patterns):
    title, ending = "How Rates Moved the Housing Market", "Builders then put off the starts that they had planned."
    body = f"Through the whole of that year the lenders watched one another closely. {FIRST} Few buyers came."
    found = mined(f"## {title}\n\n{body} {ending}", patterns)
    assert {task.answer for _, task in found} == {title, ending}
    assert all(task.answer not in shown and shown.count(body) == 1 for shown, task in found)


PIECES = [FIRST, DEFINED, f"However, {SECOND}.", "## Rates and the Market", "| a | 1 |", "x" * 300, "{text}", "é"]


@given(st.lists(st.sampled_from([*PIECES, " ", "\n", "\n\n"]), max_size=60), st.integers(200, 600))
def test_passages_keep_all_the_text_and_only_one_sentence_makes_one_long(patterns, pieces, size):
    text = " ".join(pieces)
    cut = list(passages(text, size))
    assert "".join(text[start:end] for spans in cut for start, end in spans).replace("\n", "").replace(" ", "") == (
        "".join(text.split())
    )
    for spans in cut:
        longest = max(end - start for start, end in spans)
        assert spans[-1][0] - spans[0][0] <= 1.25 * size or longest > size
        shown, tasks = mine(text, spans, patterns, 2, Random(0))
        assert len(tasks) <= 2
        words = set(re.findall(r"\w+", " ".join([shown, *(task.answer for task in tasks)]).lower()))
        assert words >= set(re.findall(r"\w+", text[spans[0][0] : spans[-1][1]].lower()))


def test_a_passage_opens_with_its_heading_and_keeps_its_table():
    table = "| Year | Sales |\n" + "| 2020 | 1,000 |\n" * 8
    text = f"{prose(0, 40)}\n\nSales by year\n\n{table}\n{prose(1, 60)}"
    cut = [text[spans[0][0] : spans[-1][1]] for spans in passages(text, 400)]
    assert cut[1].startswith(f"Sales by year\n\n{table.strip()}")


def test_a_task_follows_its_own_passage_in_a_long_document(build):
    built = build({"lease": f"{prose(0, 2000)}\n\n{DEFINED}\n\n{prose(1, 2000)}"}, overrides=ON)
    (text,) = [lesson["text"] for lesson in lessons_of(built) if "Premises" in lesson["text"]]
    assert 0 < text.lower().rindex("second floor") - text.index("second floor") < 2500
    assert built.corpus.comprehension.tasks["definition"] == 1


def test_a_sentence_that_every_document_holds_is_asked_about_once_in_each_wording(build):
    built = build({str(n): f"{DEFINED} {prose(n)}" for n in range(30)}, overrides=ON)
    assert built.corpus.comprehension.tasks["definition"] == 3


def test_the_documents_and_their_fingerprint_are_the_same_with_the_option(build):
    rows = {str(n): f"{DEFINED} {prose(n)}" for n in range(4)}
    plain, taught = build(rows).corpus, build(rows, overrides=ON).corpus
    assert contents(plain.folder / "documents") == contents(taught.folder / "documents")
    assert plain.fingerprint == taught.fingerprint
    assert not any(b"comprehension" in content for content in contents(plain.folder).values())


def test_lessons_depend_on_no_number_of_workers(build, small_batches, monkeypatch):
    monkeypatch.setattr("domainlm.corpus.comprehension.teaching.BATCH_CHARACTERS", 3000)
    rows = {str(n): f"{FIRST} However, {SECOND}. {prose(n, 600)}" for n in range(8)}
    one, two = (build(rows, overrides=ON, workers=workers).corpus.folder for workers in (1, 2))
    assert contents(one / "comprehension") == contents(two / "comprehension")


def test_lessons_hold_nothing_that_was_redacted_or_removed(build, tmp_path):
    mail = '"Notice Address" means the mailbox ann.reyes@example.org and no other.'
    exam = "Which of the following best describes the duty that a bailee owes to the owner of the goods?"
    write_rows(tmp_path / "exam.jsonl", [{"question": exam}])
    own = [{"prompt": "Write to bob.lee@example.org.", "completion": "Done."}, {"prompt": exam, "completion": "Care."}]
    built = build(
        {"a": f"{mail} {prose(0)}", "copy": f"{mail} {prose(0)}", "leak": f"{DEFINED} {exam}"},
        against=tmp_path / "exam.jsonl",
        overrides={"comprehension.instructions": write_rows(tmp_path / "own.jsonl", own * 2)},
    )
    assert {lesson.get("document") for lesson in lessons_of(built)} == {"a", None}
    assert len(general(built)) == 1 and "Write to [EMAIL]." in general(built)[0]
    assert not any(b"example.org" in content for content in contents(built.corpus.folder).values())


@pytest.mark.parametrize("share", [0, 0.1, 0.5])
def test_general_instructions_make_up_their_share(build, share):
    built = build({"a": prose(0, 1500)}, overrides={"comprehension.share": share})
    sizes = [sum(map(len, general(built))), sum(len(lesson["text"]) for lesson in lessons_of(built))]
    assert share - 0.03 < sizes[0] / sizes[1] <= share


def test_too_few_instructions_are_not_repeated_and_a_bad_row_is_named(cli, tmp_path):
    turns = [("system", "Be brief."), ("human", "One?"), ("gpt", "1"), ("human", "Two?"), ("gpt", "2")]
    rows = [
        {"Instruction": "Reverse this.", "Input": "abc", "Output": "cba"},
        {"conversations": [{"from": role, "value": text} for role, text in turns]},
        {"messages": [{"role": "user", "content": "Anyone there?"}]},
    ]
    write_rows(tmp_path / "own.jsonl", rows)
    write_rows(tmp_path / "in.jsonl", {"a": prose(0, 900)})
    outcome = cli("corpus", "in.jsonl", "--out", "out", "--set", "comprehension.instructions=own.jsonl", "--json")
    assert outcome.json()["comprehension"]["instructions"] == 2
    assert "own.jsonl:3: no message of the user's is followed by a reply" in outcome.err
    assert "not 25%" in outcome.err
    texts = {id: row["text"] for id, row in read_rows(tmp_path / "out/comprehension").items()}
    assert re.search(r"Reverse this.\n\nabc\n.*cba$", texts["own.jsonl:1"])
    assert re.fullmatch(r"(?s)Be brief.*One\?.*1.*Two\?.*2", texts["own.jsonl:2"])


def test_a_finished_corpus_is_not_taken_for_one_with_other_lessons(cli, tmp_path):
    write_rows(tmp_path / "in.jsonl", {"a": f"{DEFINED} {prose(0)}"})
    command = ("corpus", "in.jsonl", "--out", "out", "--json")
    assert cli(*command).json()["comprehension"] is None
    assert "without comprehension" in cli(*command, "--set", "comprehension.enabled=true").refusal()
    first = cli(*command, "--set", "comprehension.enabled=true", "--overwrite").json()
    assert cli(*command, "--set", "comprehension.enabled=true").json() == first
    assert "differs in comprehension" in cli(*command, "--set", "comprehension.tasks=1").refusal()
    assert "differs in comprehension" in cli(*command).refusal()
    assert cli(*command, "--overwrite").json()["comprehension"] is None
    assert not (tmp_path / "out/comprehension").exists()


def test_a_built_corpus_keeps_its_lessons_or_is_given_some(build):
    rows = {"a": f"{DEFINED} {prose(0)}"}
    plain, taught = (str(build(rows, overrides=overrides).corpus.folder) for overrides in ({}, ON))
    assert prepare_lessons(plain, None, {}) is prepare_lessons(taught, None, {"enabled": False}) is None
    given, kept = prepare_lessons(plain, None, {"enabled": True}), prepare_lessons(taught, None, {})
    assert list(given.comprehension.documents()) == list(kept.comprehension.documents())
    assert [document.text for document in prepare(taught).documents()] == [rows["a"]]


OWN_PATTERNS = r"""
terms: {number: '\d+'}
kinds:
  dose:
    - find: '(?P<drug>\w+) à (?P<dose>{number} mg)'
      ask: {question: 'Quelle dose de {drug} ?', answer: '{dose}'}
layouts: [{page: "{text}\n{tasks}", task: '{question} {answer}'}]
"""


def test_patterns_are_a_users_to_replace_and_text_stays_text(build, tmp_path):
    (tmp_path / "own.yaml").write_text(OWN_PATTERNS)
    text = "<b>{tasks}</b> Le patient prend du fer à 80 mg."
    built = build({"a": text}, overrides={"comprehension.patterns": tmp_path / "own.yaml", "comprehension.share": 0})
    assert [lesson["text"] for lesson in lessons_of(built)] == [f"{text}\nQuelle dose de fer ? 80 mg"]
    assert "&lt;b&gt;{tasks}&lt;/b&gt; Le patient" in (built.corpus.folder / "report.html").read_text()


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("de {drug}", "de {drugs}", "pattern 1 of 'dose' has nothing to put in {drugs}. It has: dose, drug."),
        ("{number} mg)", "{number} mg", "pattern 1 of 'dose' is not a regular expression"),
        ("{number} mg", "{figure} mg", "{figure}"),
        ("{text}\\n", "", "needs the blanks tasks and text"),
    ],
)
def test_a_fault_in_a_patterns_file_is_named_before_any_work(cli, tmp_path, right, wrong, message):
    (tmp_path / "own.yaml").write_text(OWN_PATTERNS.replace(right, wrong))
    write_rows(tmp_path / "in.jsonl", {"a": prose(0)})
    line = cli("corpus", "in.jsonl", "--out", "out", "--set", "comprehension.patterns=own.yaml").refusal()
    assert "own.yaml" in line and message in line
    assert not (tmp_path / "out").exists()


def test_lessons_load_with_datasets(build, tmp_path, monkeypatch):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
    built = build({"a": f"{DEFINED} {prose(0)}"}, overrides=ON)
    loaded = datasets.load_dataset(str(built.corpus.folder), "comprehension", split="train", cache_dir=tmp_path / "hf")
    assert list(loaded["text"]) == [lesson["text"] for lesson in lessons_of(built)]


def rent(number):
    return f"The Tenant of unit {number} shall pay the rent within 30 days."


def unit_of(request):
    return int(re.search(r"unit (\d+)", request["messages"][-1]["content"])[1])


def test_a_models_question_stays_only_if_the_passage_supports_its_answer(build, server):
    replies = [
        f"**Question:** When is the rent due?\n**Answer:** {rent(0)}",
        f"When is the rent due?\nAnswer: {rent(1).replace('30', '60')}",
        f"When is the rent due?\nAnswer: {rent(2).replace('shall', 'shall not')}",
        Cut(f"When is the rent due?\nAnswer: {rent(3)[:-1]}"),
        "I would rather not.",
        Raw(400),
    ]
    server.respond = lambda request: replies[unit_of(request)]
    built = build({str(n): rent(n) for n in range(6)}, overrides={"comprehension.model": server.model})
    asked = [(lesson["document"], task) for lesson in lessons_of(built) for task in lesson.get("tasks", ())]
    assert asked == [
        ("0", {"kind": "question", "question": "When is the rent due?", "answer": rent(0), "withheld": False})
    ]


def test_a_build_that_lost_its_model_goes_on_without_asking_again(server, tmp_path, monkeypatch):
    monkeypatch.setattr("domainlm.corpus.comprehension.teaching.MODEL_BATCH_CHARACTERS", 1)
    source = write_rows(tmp_path / "in.jsonl", {str(n): rent(n) for n in range(4)})
    server.respond = lambda request: Raw(401) if unit_of(request) == 2 else "No."
    with pytest.raises(Failure):
        build_corpus(source, tmp_path / "out", overrides={"comprehension.model": server.model})
    server.requests.clear()
    server.says("No.")
    build_corpus(source, tmp_path / "out", overrides={"comprehension.model": server.model})
    assert list(map(unit_of, server.requests)) == [2, 3]
