import json
from pathlib import Path

import pytest

import domainlm
from domainlm.prompting.cases import Choice, parse_choices
from domainlm.prompting.strategy import bundled_strategies, load_strategy
from domainlm.prompting.wording import split_sections
from tests.models.mock_server import Cut, Raw, whole_prompt
from tests.readers import build
from tests.tiny import prose

STRATEGIES = bundled_strategies()
LEGAL = [name for name, strategy in STRATEGIES.items() if strategy.domain == "legal"]
CLAIM = {"question": "Is the claim late?", "choices": "yes|no"}


def run(strategy, server, variables=CLAIM, **overrides):
    [result] = domainlm.prompt(strategy, server.model, variables, overrides=overrides)
    return result


def write_rows(path, rows):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return str(path)


def test_strategies_are_listed_with_their_variables(cli):
    listed = {item["name"]: item for item in cli("prompt", "--json").json()["strategies"]}
    assert set(LEGAL) == {"irac", "trrac", "irreac", "irrac", "creac", "cleo", "ilac", "legal-syllogism"}
    assert listed["medprompt"]["required"] == ["choices", "question"]
    assert "Variables: dialogue" in cli("prompt").out


@pytest.mark.parametrize("name", LEGAL)
def test_a_legal_strategy_gives_the_same_steps_in_one_call_or_as_a_chain(name, server):
    names = [step.name for step in STRATEGIES[name].steps]
    texts = [*(f"Part {number}." for number in range(len(names) - 1)), "No, it is in time."]
    server.says("Sure.\n\n" + "\n\n".join(f"**{n.title()}:** {t}" for n, t in zip(names, texts, strict=True)))
    single = run(name, server)
    assert len(server.requests) == 1
    assert f"{STRATEGIES[name].approach} ({', '.join(names)})" in server.prompts()[0]
    server.says(*texts)
    chained = run(name, server, chain=True)
    assert len(server.requests) == 1 + len(names)
    assert all(text in server.prompts()[-1] for text in texts[:-1])
    for result in (single, chained):
        assert (result.answer, [(s.name, s.text) for s in result.steps]) == ("no", list(zip(names, texts, strict=True)))


@pytest.mark.parametrize(
    "reply",
    [
        "a.\nRule: b.\nConclusion: c.",
        "## Issue\na.\n## Rule\nb.\n## Conclusion\nc.",
        "1. Issue: a. Rule: b.\n4. **Conclusion**: c.",
    ],
)
def test_headings_are_found_in_the_forms_that_models_write(reply):
    sections = split_sections(reply, load_strategy("irac").steps)
    assert [(s.name, s.text) for s in sections] == [("issue", "a."), ("rule", "b."), ("conclusion", "c.")]


@pytest.mark.parametrize("given", ["up|a, b", "up\r\na, b\n", '["up", "a, b"]', "['up', 'a, b']", ["up", "a, b"]])
def test_choices_are_read_as_tables_hold_them(given):
    assert parse_choices(given) == [Choice("up", "up"), Choice("a, b", "a, b")]


def test_choices_that_come_with_letters_are_answered_by_their_letters(server):
    server.says("It went down.")
    assert run("zero-shot", server, {"question": "Trend?", "choices": "A. up|B. down"}).answer == "B"
    assert "Trend?\nA. up\nB. down\n" in server.prompts()[0]


def test_a_prompt_that_leaves_out_the_choices_has_them_added(server):
    server.says("B")
    assert run("zero-shot", server, {"x": "Late?"}, prompt="{{ x }}", defaults={"choices": "yes|no"}).answer == "no"
    assert server.prompts()[0].startswith("Late?\nA. yes\nB. no\n")


def test_a_reply_that_never_concludes_is_asked_to_and_its_thesis_is_no_answer(server):
    server.says("Conclusion: Yes.\nRule: Six years.", "No.")
    result = run("creac", server)
    assert (result.answer, [step.text for step in result.steps]) == ("no", ["Yes.", "Six years.", "No."])
    assert "a second call" in result.warnings[0]


def test_an_unreadable_reply_is_a_failure_that_shows_the_reply(cli, server):
    server.says("A court would have to look at that.")
    outcome = cli(
        "prompt", "zero-shot", "--var", "question=Late?", "--var", "choices=yes,no", "--model", server.model, "--json"
    )
    result = json.loads(outcome.out)
    assert (outcome.status, result["answer"], result["steps"][0]["text"]) == (
        1,
        None,
        "A court would have to look at that.",
    )


def test_a_number_that_was_cut_off_is_not_read(server):
    server.says(Cut("The answer is 12"))
    assert run("zero-shot", server, {"question": "How many?"}, answer="number").answer is None


def test_samples_vote_and_an_unreadable_one_abstains(server):
    verdicts = ["Yes.", "No.", "Hard to say.", "**B**", "no"]
    server.respond = lambda request: verdicts[request["seed"]]
    result = run("self-consistency", server)
    assert (result.answer, result.votes) == ("no", {"no": 3, "yes": 1})
    assert {request["temperature"] for request in server.requests} == {0.7}


def test_medprompt_votes_on_the_choice_wherever_it_is_shuffled_to(server, tiny_model, tmp_path):
    def respond(request):
        question = whole_prompt(request).rpartition("Question:")[2]
        if "final answer" not in question:
            return f"I thought about {question.split()[0]}."
        return question[question.index(". fever") - 1]

    server.respond = respond
    choices = ["rate", "fever", "dose", "motion"]
    rows = [
        {"question": "right", "choices": choices, "answer": "B"},
        {"question": "wrong", "choices": choices, "answer": "dose"},
    ]
    keys = {"examples.file": write_rows(tmp_path / "pool.jsonl", rows), "examples.embedder": str(tiny_model())}
    result = run(
        "medprompt", server, {"question": "Which?", "choices": dict(zip("WXYZ", choices, strict=True))}, **keys
    )
    assert result.votes == {"X": 5}
    asked = [text for text in server.prompts() if "Which?" in text]
    assert len({text.partition("Which?")[2].index("fever") for text in asked}) > 1
    assert all("Reasoning: I thought about right.\nAnswer: B. fever" in text and "wrong" not in text for text in asked)


@pytest.mark.parametrize(
    ("choose", "count", "expected"), [("fixed", 2, {0, 3}), ("nearest", 1, {2}), ("cluster", 2, None)]
)
def test_examples_are_chosen_as_asked_and_never_give_the_answer_away(
    server, tiny_model, tmp_path, choose, count, expected
):
    questions = ["bank " * 8 + "a", "bank " * 9, "fever " * 8 + "a", "bank " * 8 + "of", "fever " * 9]
    rows = [{"question": text, "answer": "late" if n == 3 else "early"} for n, text in enumerate(questions)]
    keys = {
        "file": write_rows(tmp_path / "pool.jsonl", rows),
        "embedder": str(tiny_model()),
        "choose": choose,
        "count": count,
    }
    query = "Another" if choose == "cluster" else questions[4]
    run("few-shot", server, {"question": query}, examples=keys)
    shown = {
        questions.index(next(q for q in questions if m["content"] == f"Question: {q}".strip()))
        for m in server.requests[0]["messages"][:-1:2]
    }
    assert shown == expected if expected else sorted(questions[n].split()[0] for n in shown) == ["bank", "fever"]


def test_a_program_is_computed_and_the_models_own_result_is_ignored(cli, server):
    server.says("profit = 1,500\nloss = (1,234)\nanswer = profit + loss + 40 = 2,774")
    variables = ["--var", "context=In millions: profit 1,500, loss (1,234)", "--var", "question=Net?"]
    outcome = cli("prompt", "program-of-thought", *variables, "--model", server.model)
    assert outcome.out.endswith("Answer: 306 million\n")
    assert "uses 40, which is not among the figures given" in outcome.err


def test_a_note_is_a_checked_draft(cli, server):
    Path("visit.txt").write_text("Doctor: What is wrong?\nPatient: A sore throat.\nDoctor: Take amoxicillin 500 mg.")
    server.says("Sore throat.", "", "", "Take amoxicillin 875 mg.")
    result = cli("prompt", "soap-note", "--file", "dialogue=visit.txt", "--model", server.model, "--json").json()
    assert result["answer"].startswith("DRAFT")
    assert [(s["section"], s["turns"], s["flags"]) for s in result["statements"]] == [
        ("subjective", [2], []),
        ("plan", [3], ["the dose '875 mg' was never said"]),
    ]


def test_a_variable_from_a_file_is_its_text_and_never_its_bytes(cli):
    def shown(name, content):
        Path(name).write_bytes(content)
        return cli("prompt", "zero-shot", "--file", f"context={name}", "--var", "question=When?", "--show")

    for name, content in {
        "lease.pdf": build.pdf(build.put("Rent is due monthly.")),
        "lease.DOCX": build.docx(build.paragraph(build.run("Rent is due monthly."))),
        "lease.html": b"<p>Rent is <b>due</b> monthly.</p>",
        "lease.log": "Rent is due monthly.".encode("utf-16"),
    }.items():
        assert shown(name, content).out == shown("lease.txt", b"Rent is due monthly.").out
    assert "year,rent\n2024,900" in shown("rents.csv", b"year,rent\n2024,900").out
    assert "scan.png: it holds binary data" in shown("scan.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR").refusal()
    assert "broken.pdf: " in shown("broken.pdf", b"%PDF-1.7 and no more").refusal()


def test_a_users_file_runs_on_a_table_and_its_text_stays_text(cli, server):
    Path("mine.yaml").write_text(
        "prompt: 'Clause: {{ clause }} ({{ tone }})'\nchain: true\n"
        "steps: [{name: gist}, {name: risk, ask: 'Rate \"{{ steps.gist }}\".'}]\n"
    )
    Path("rows.csv").write_text('id,Body\n1,"{{ 7 * 7 }} {% if %} {tone}"\n2,\n')
    server.says("{{ tone }}", "Low.")
    outcome = cli(
        "prompt",
        "mine.yaml",
        "--input",
        "rows.csv",
        "--column",
        "clause=body",
        "--var",
        "tone=dry",
        "--model",
        server.model,
        "--json",
    )
    assert [json.loads(line)["answer"] for line in outcome.out.splitlines()] == ["Low.", None]
    assert "rows.csv:3: 'clause' is empty" in outcome.err
    assert "Clause: {{ 7 * 7 }} {% if %} {tone} (dry)" in server.prompts()[1]
    assert 'Rate "{{ tone }}".' in server.prompts()[1]


def test_show_prints_what_the_model_reads_after_examples_are_dropped(cli, tiny_model):
    write_rows("pool.jsonl", [{"question": prose(seed, 100), "answer": "net"} for seed in range(4)])
    folder = tiny_model()
    model = domainlm.load_model(folder)
    read = []
    with pytest.MonkeyPatch.context() as patch:
        original = model.engine.generate
        patch.setattr(
            model.engine,
            "generate",
            lambda drafts: read.extend(model.chat.decode(d.tokens) for d in drafts) or original(drafts),
        )
        keys = {"examples.file": "pool.jsonl", "steps": [{"name": "answer", "max_tokens": 1}]}
        [result] = domainlm.prompt("few-shot", model, {"question": prose(9, 100)}, overrides=keys)
    shown = cli(
        "prompt",
        "few-shot",
        "--var",
        f"question={prose(9, 100)}",
        "--examples",
        "pool.jsonl",
        "--model",
        folder,
        "--show",
    )
    assert [shown.out.removesuffix("\n")] == read
    assert prose(0, 100) in shown.out and prose(3, 100) not in shown.out
    assert "examples were dropped to fit the context" in result.warnings[-1]
    assert result.warnings[-1] in shown.err


def test_a_hosted_model_that_refuses_a_long_prompt_gets_fewer_examples(server):
    too_long = Raw(400, json.dumps({"error": {"message": "This model's maximum context length is 9 tokens"}}))
    server.respond = lambda request: too_long if len(request["messages"]) > 3 else "Yes."
    result = run("few-shot", server)
    assert (result.answer, result.warnings) == ("yes", ["3 of 4 examples were dropped to fit the context"])


@pytest.mark.parametrize("name", STRATEGIES)
def test_every_strategy_shows_its_prompts_with_no_model(cli, name):
    variables = [f"--var={variable}=first|second" for variable in STRATEGIES[name].required]
    shown = cli("prompt", name, *variables, "--show", "--set", "examples.choose=fixed", "--json").json()["prompts"]
    assert len(shown) == (len(STRATEGIES[name].steps) if STRATEGIES[name].chain else 1)
    assert "first|second" in shown[0]


@pytest.mark.parametrize(
    ("yaml", "arguments", "cause"),
    [
        ("", ["irak"], "Did you mean 'irac'"),
        ("", ["irac"], "--var question=TEXT"),
        ("", ["irac", "--var", "qestion=x"], "Did you mean 'question'"),
        ("", ["irac", "--var", "question"], "expected NAME=VALUE"),
        ("", ["irac", "--var", "question=x", "--var", "choices=one"], "2 to 26 choices"),
        ("", ["irac", "--input", "rows.csv"], "rows.csv:2: no column is named 'question'"),
        ("", ["few-shot", "--var", "question=x", "--examples", "rows.csv"], "rows.csv:2: an example needs an 'answer'"),
        ("chain: true\nstep: []", ["mine.yaml"], "mine.yaml:2: unknown key 'step'"),
        ("prompt: '{{ x'", ["mine.yaml"], "mine.yaml:1: 'prompt' is not a valid template"),
        ("prompt: '{{ 9 ** 9 ** 9 }}'", ["mine.yaml"], "may not use"),
        ("prompt: '{{ x.__class__.__mro__ }}'", ["mine.yaml", "--var", "x=a"], "unsafe"),
        ("prompt: '{% include \"rows.csv\" %}'", ["mine.yaml"], "cannot be filled in"),
    ],
)
def test_bad_input_is_refused_in_one_line(cli, server, yaml, arguments, cause):
    Path("mine.yaml").write_text(yaml)
    Path("rows.csv").write_text("id,text\n1,a\n")
    assert cause in cli("prompt", *arguments, "--model", server.model).refusal()
    assert not server.requests
