import json
from collections import Counter

import pytest

from domainlm import InputError, benchmark
from tests.bench.fakes import Fake, asked, knows, parity, parity_rows


def test_each_later_model_gets_a_verdict_against_the_first(save):
    models = knows("base", range(20)), knows("more", range(36)), knows("less", range(4)), knows("near", range(1, 22))
    found = benchmark(save("q.jsonl", parity_rows(40)), *models)
    assert [(result.model, result.value) for result in found.results] == [
        ("base", 0.5),
        ("more", 0.9),
        ("less", 0.1),
        ("near", 0.525),
    ]
    assert [one.verdict for one in found.comparisons] == ["better", "worse", "cannot tell"]
    assert [one.difference for one in found.comparisons] == pytest.approx([0.4, -0.4, 0.025])
    assert (found.tasks[0].chance, found.tasks[0].majority) == (0.5, 0.5)


def test_a_lead_that_would_do_for_one_task_does_not_for_many(save):
    table, models = save("q.jsonl", parity_rows(40)), (knows("base", range(20)), knows("new", range(27)))
    assert benchmark(table, *models).comparisons[0].verdict == "better"
    suite = save("suite.yaml", {"tasks": ["q.jsonl", *({"task": "q.jsonl", "limit": n} for n in (10, 11, 12))]})
    first = benchmark(suite, *models).comparisons[0]
    assert (first.p, first.p_adjusted, first.verdict) == (2 / 2**7, 4 * 2 / 2**7, "cannot tell")


def test_questions_on_one_text_count_as_one_piece_of_evidence(save):
    rows = [row | {"context": f"Page {n // 10}."} for n, row in enumerate(parity_rows(40))]
    found = benchmark(save("q.jsonl", rows), knows("base", ()), knows("new", range(40)))
    assert (found.comparisons[0].p, found.comparisons[0].verdict) == (2 / 2**4, "cannot tell")
    assert "documents, not 4" in found.notes[0]


def test_a_note_on_several_tasks_is_given_once_and_no_column_is_empty(save, tmp_path):
    for name in "ab":
        save(f"{name}.csv", "question,answer\nOne?,5\nTwo?,6\n")
    found = benchmark(save("suite.yaml", "tasks: [a.csv, b.csv]"), Fake("m"), Fake("n"), out=tmp_path / "out")
    assert found.notes == ["a, b: a verdict needs 6 independent items or documents, not 2."]
    assert "| Task | metric | n | baseline | model |" in (tmp_path / "out/report.md").read_text()


def test_balanced_accuracy_gives_the_commonest_answer_no_credit(save):
    rows = [row for n, row in enumerate(parity_rows(60)) if n % 2 or n < 10]
    found = benchmark(save("q.jsonl", rows), Fake("m", lambda prompt: "odd"), overrides={"balanced": True})
    assert (found.results[0].value, found.tasks[0].majority) == pytest.approx((0.5, 0.5))
    assert "answers 'odd' to 35 of 35" in found.notes[0]


def test_a_limit_takes_the_first_rows_unless_they_are_sorted_by_label(save, samples, tmp_path):
    rows = [{"id": n, **row} for n, row in enumerate(parity_rows(60)) if n % 2 or n < 20]
    benchmark(save("mixed.jsonl", rows), Fake("m"), limit=8, out=tmp_path / "mixed")
    assert [sample["id"] for sample in samples(tmp_path / "mixed")] == [*"01234567"]
    benchmark(save("s.jsonl", sorted(rows, key=lambda row: row["answer"])), Fake("m"), limit=8, out=tmp_path / "s")
    assert Counter(sample["answer"] for sample in samples(tmp_path / "s")) == {"even": 2, "odd": 6}


def test_each_model_picks_its_shots_on_rows_that_are_not_in_the_test(save, samples, tmp_path):
    def needing(wanted):
        return Fake(str(wanted), lambda prompt: parity(asked(prompt) + (prompt.count("What is") - 1 != wanted)))

    models = needing(3), needing(0)
    found = benchmark(save("q.jsonl", parity_rows(80)), *models, shots="auto", out=tmp_path / "out")
    assert [(result.shots, result.value, result.n) for result in found.results] == [(3, 1, 48), (0, 1, 48)]
    tested = {int(sample["id"]) - 1 for sample in samples(tmp_path / "out")}
    assert max(Counter(n for n in map(asked, models[0].prompts) if n in tested).values()) == 1
    assert all(prompt.count(f"What is {asked(prompt)}?") == 1 for prompt in models[0].prompts)


def test_no_item_is_shown_itself_as_an_example(save):
    save("test.jsonl", parity_rows(4))
    save("dev.jsonl", parity_rows(1, cluster="other"))
    benchmark(save("t.yaml", "data: test.jsonl\nshots: 1\nfiles: {examples: dev.jsonl}"), model := Fake("m"))
    assert [prompt.count("What is") for prompt in model.prompts] == [1, 2, 2, 2]


@pytest.mark.parametrize(("likelihood", "letter"), [("raw", "A"), ("per_byte", "B"), ("prior", "C")])
def test_choices_are_ranked_by_the_likelihood_that_is_asked_for(likelihood, letter, save, samples, tmp_path):
    def says(prompt):
        return {"x": -2, "a long one": -4, "rare": -9 if "N/A" in prompt else -5}

    table = save("q.jsonl", [{"question": "Which?", "choices": ["x", "a long one", "rare"], "answer": "x"}])
    benchmark(table, Fake("m", says), out=tmp_path / "out", overrides={"choose_by": "text", "likelihood": likelihood})
    assert samples(tmp_path / "out")[0]["prediction"] == letter


def test_unreadable_replies_and_long_prompts_count_as_wrong_and_are_shown(save, tmp_path):
    rows = [{"question": question, "answer": 7} for question in ("Easy?", "Vague?", "Long? " * 99, "Also easy?")]
    model = Fake("m", lambda prompt: "Who knows." if "Vague" in prompt else "7", context=200)
    [result] = benchmark(save("q.jsonl", rows), model, out=tmp_path / "out").results
    assert (result.value, result.n, result.faults) == (0.5, 4, {"unreadable": 1, "too long": 1})
    assert "1 unreadable and 1 too long, counted as wrong" in (tmp_path / "out/report.md").read_text()


def test_strategies_are_compared_like_models(save):
    model = Fake("m", lambda prompt: parity(asked(prompt) + ("step by step" not in prompt)))
    names = ["direct", "few-shot", "self-consistency"]
    found = benchmark(save("q.jsonl", parity_rows(40)), model, strategies=names, limit=12)
    assert [(one.name, one.value, one.shots) for one in found.results] == [
        ("m + direct", 0, 0),
        ("m + few-shot", 0, 4),
        ("m + self-consistency", 1, 0),
    ]
    assert [one.verdict for one in found.comparisons] == ["cannot tell", "better"]
    assert found.results[2].figures == {"consistency": 1}


def test_a_program_is_marked_by_what_it_computes(save):
    rows = [{"context": "(in millions) Sales: 30, then 45.", "question": "Growth?", "answer": "$15 million"}]
    model = Fake("m", lambda prompt: "answer = 45 - 30")
    assert benchmark(save("q.jsonl", rows), model, strategies="program-of-thought").results[0].value == 1


def test_a_note_is_scored_without_its_markings_and_checked_against_the_dialogue(save):
    rows = [{"dialogue": "Doctor: Your cough is mild.", "note": "Cough is mild. Take 5 mg of warfarin."}]
    model = Fake("m", lambda prompt: rows[0]["note"] if prompt.endswith("Subjective:") else "")
    [result] = benchmark("dialogue_notes", model, data=save("d.jsonl", rows), strategies="soap-note").results
    assert (result.value, result.figures) == (1, {"statements not in the dialogue": 0.5})


def test_an_interrupted_bench_resumes_and_a_model_is_asked_nothing_twice(save, tmp_path):
    def until_ten(prompt):
        if asked(prompt) == 10:
            raise KeyboardInterrupt
        return parity(asked(prompt))

    table, out = save("q.jsonl", parity_rows(30)), tmp_path / "out"
    with pytest.raises(KeyboardInterrupt):
        benchmark(table, Fake("base", until_ten), out=out)
    finished = benchmark(table, base := knows("base", range(30)), out=out)
    assert (len(base.prompts), finished.results[0].value) == (20, 1)
    assert benchmark(table, base, out=out) == finished
    assert [one.cached for one in benchmark(table, base, knows("new", ())).results] == [True, False]
    assert len(base.prompts) == 20
    with pytest.raises(InputError, match=r"differs in tasks.*--overwrite"):
        benchmark(table, base, limit=5, out=out)
    assert benchmark(table, base, limit=5, out=out, overwrite=True).results[0].n == 5


def test_the_report_shows_disagreements_and_users_text_stays_text(save, tmp_path):
    rows = [row | {"question": f"<script>{row['question']} \ud800"} for row in parity_rows(12)]
    suite = save("suite.yaml", {"tasks": [{"task": "q.jsonl", "name": "a|<b>"}], "general": "general_starter"})
    save("q.jsonl", rows)
    models = [
        Fake(name, lambda prompt, n=n: parity(asked(prompt) + n) if "<s" in prompt else "")
        for n, name in enumerate("ab")
    ]
    benchmark(suite, *models, out=tmp_path / "out")
    page, markdown = ((tmp_path / "out" / name).read_text() for name in ("report.html", "report.md"))
    assert "&lt;script&gt;What is 0?" in page
    assert "<script" not in page
    assert page.count("<svg") == 2
    assert "Verdict: worse on a\\|\\<b\\>." in markdown
    assert json.loads((tmp_path / "out/manifest.json").read_text())["complete"]
