"""Real local models, runs, and a hosted model."""

import math
import weakref

import pytest
import torch
from transformers import AutoModelForCausalLM

from domainlm import benchmark, finetune, load_model
from domainlm.bench import candidates
from domainlm.types import Options
from tests.bench.fakes import Fake, asked, parity, parity_rows
from tests.models.mock_server import Raw, whole_prompt
from tests.tiny import prose, tokenizer

EXACT = {"precision": "float32"}


@torch.no_grad()
def log_probabilities(folder, tokens):
    logits = AutoModelForCausalLM.from_pretrained(folder)(torch.tensor([tokens])).logits[0]
    return logits.log_softmax(-1)


def nats(folder, before, text):
    context, scored = tokenizer().encode(before) or [0], tokenizer().encode(text)
    found = log_probabilities(folder, context + scored)[len(context) - 1 : -1]
    return -float(found[range(len(scored)), scored].sum())


def test_mmlus_choices_are_those_of_a_plain_forward_pass(cli, tiny_model, save, samples):
    def row(seed):
        return prose(seed, 10), *prose(seed + 50, 10).split()[:4]

    def ask(seed):
        return "{}\nA. {}\nB. {}\nC. {}\nD. {}\nAnswer:".format(*row(seed))

    save("mmlu/dev/law_dev.csv", "".join(f"{','.join(row(n))},C\n" for n in (20, 21, 22)))
    save("mmlu/test/law_test.csv", "".join(f"{','.join(row(n))},{'ABCD'[n % 4]}\n" for n in range(12)))
    models = tiny_model(), tiny_model("qwen2")
    command = ["bench", "mmlu", "--data", "mmlu", "--subset", "law", "--shots", 2, "--limit", 5, "--out", "out"]
    found = cli(*command, "--model", models[0], "--model", models[1], "--set", "precision=float32", "--json").json()
    opening = f"The following are multiple choice questions (with answers) about law.\n\n{ask(20)} C\n\n{ask(21)} C\n\n"
    expected = [
        min("ABCD", key=lambda key: nats(model, opening + ask(n), f" {key}")) for model in models for n in range(5)
    ]
    assert [sample["prediction"] for sample in samples("out")] == expected
    first, second = found["results"]
    assert [(one["model"], one["metric"], one["n"]) for one in found["results"]] == [
        (str(m), "accuracy", 5) for m in models
    ]
    assert found["comparisons"][0]["difference"] == pytest.approx(second["value"] - first["value"])


def test_in_bfloat16_two_close_choices_do_not_tie(tiny_model, tmp_path):
    model = AutoModelForCausalLM.from_pretrained(tiny_model(), dtype=torch.bfloat16)
    [first], [second] = tokenizer().encode(" bank"), tokenizer().encode(" court")
    with torch.no_grad():
        model.lm_head.weight[second] = model.lm_head.weight[first]
        model.lm_head.weight[[first, second], 0] = torch.tensor([0, 2**-16], dtype=torch.bfloat16)
        logits = model(torch.tensor([tokenizer().encode("The")])).logits[0, -1]
    assert logits[first] == logits[second]
    model.save_pretrained(tmp_path)
    tokenizer().save_pretrained(tmp_path)
    [scores] = load_model(tmp_path, precision="bfloat16").score([Options("The", [" bank", " court"])])
    assert scores.log_probabilities[0] != scores.log_probabilities[1]
    assert scores.log_probabilities == pytest.approx([float(logits.float().log_softmax(-1)[first])] * 2, abs=0.1)


def test_bits_per_byte_counts_every_byte_once_after_its_context(tiny_model, save):
    opening, rest = "The bank raised a rate of café revenue", " after the court granted"
    data = save("t.jsonl", [{"text": opening + rest}, {"text": "Fever fell."}])
    [result] = benchmark("text", tiny_model(), data=data, overrides={"window": 39, **EXACT}).results
    windows = [("", opening), (" café revenue", rest), ("", "Fever fell.")]
    total = sum(nats(tiny_model(), *window) for window in windows)
    assert result.value == pytest.approx(total / math.log(2) / len(f"{opening}{rest}Fever fell.".encode()), rel=1e-4)


def test_a_short_context_scores_the_same_windows_in_pieces(tiny_model, save):
    models = tiny_model(), tiny_model(max_position_embeddings=64)
    found = benchmark("text", *models, data=save("t.txt", prose(1, 600)), overrides={"window": 500, **EXACT})
    assert found.results[0].n == found.results[1].n > 5
    assert found.results[1].value == pytest.approx(found.results[0].value, rel=0.03)


def test_one_model_is_in_memory_at_a_time_and_none_if_all_is_cached(tiny_model, save, monkeypatch):
    loaded, load = [], candidates.load_model

    def watched(*arguments, **options):
        assert not any(reference() for reference in loaded)
        loaded.append(weakref.ref(model := load(*arguments, **options)))
        return model

    monkeypatch.setattr(candidates, "load_model", watched)
    table, models = save("q.jsonl", parity_rows(6)), (tiny_model(), tiny_model("qwen2"), tiny_model())
    found = benchmark(table, *models)
    benchmark(table, *models)
    assert len(loaded) == 2
    assert (found.comparisons[1].difference, found.comparisons[1].p) == (0, 1)


def test_a_run_is_judged_on_the_items_that_it_was_not_trained_on(recipe, tiny_model, tmp_path, save, samples):
    run = finetune(recipe, out=tmp_path / "run", overrides={"method": "qlora"}).out
    rows = [{"id": seed, "text": prose(seed)} for seed in (0, 1, 2, *range(100, 110))]
    options = {"data": save("t.jsonl", rows), "overrides": EXACT}
    found = benchmark("text", tiny_model(), run, out=tmp_path / "out", **options)
    assert {sample["id"] for sample in samples(tmp_path / "out") if sample["contaminated"]} == {"0:0", "1:0", "2:0"}
    [comparison] = found.comparisons
    assert (comparison.n, comparison.clean.n, comparison.verdict) == (13, 10, "better")
    assert comparison.p_adjusted == comparison.clean.p > comparison.p
    assert "runs in 4 bits" in found.notes[0]
    assert "--base-4bit" in found.notes[0]

    matched = benchmark("text", tiny_model(), run, base_4bit=True, **options)
    assert (matched.comparisons[-1].model, matched.comparisons[-1].baseline) == (run, f"{tiny_model()} (4-bit)")
    assert matched.results[2].value != matched.results[0].value

    adapter = f"{run}/adapter"
    [all_seen] = benchmark("text", tiny_model(), adapter, data=tmp_path / "documents", overrides=EXACT).comparisons
    assert (all_seen.p < 0.001, all_seen.verdict) == (True, "cannot tell")

    (tmp_path / "documents/0.txt").unlink()
    assert "not checked" in benchmark("text", run, **options).notes[0]


def test_a_hosted_model_writes_its_answers_and_is_left_out_of_text(cli, server, tiny_model, save):
    save("q.jsonl", [{"question": f"Which {n}?", "choices": ["this", "that"], "answer": "that"} for n in range(3)])
    save("suite.yaml", "tasks: [q.jsonl, general_text]")
    server.respond = lambda request: "I pass." if "Which 0" in whole_prompt(request) else "The answer is **B**."
    found = cli("bench", "suite.yaml", "-m", server.model, "-m", tiny_model(), "--limit", 3, "--json").json()
    written, _, unscored, scored = found["results"]
    assert (written["value"], written["faults"]) == (pytest.approx(2 / 3), {"unreadable": 1})
    assert (unscored["value"], scored["n"], len(found["comparisons"])) == (None, 3, 1)
    assert "cannot score" in cli("bench", "general_text", "-m", server.model).refusal()


def test_generated_labels_report_their_retries_consistency_and_vote(server, save):
    def respond(request):
        number, is_first_try = asked(whole_prompt(request)), len(request["messages"]) == 1
        if number == 0 and is_first_try:
            return "Hmm."
        return f'{{"label": "{parity(number + (number == 1 and request["seed"] == 2))}"}}'

    server.respond = respond
    [result] = benchmark(save("q.jsonl", parity_rows(4)), server.model).results
    assert result.value == 1
    assert result.figures == {"retry rate": 1 / 4, "consistency": 3 / 4, "right without the vote": 11 / 12}


def test_only_what_a_server_failed_is_asked_again_and_its_replies_are_not_kept(server, save, tmp_path):
    table = save("q.jsonl", [{"question": f"What is {n}?", "answer": n + 5} for n in range(4)])
    options = {"overrides": {"retries": 0}, "out": tmp_path / "out"}
    server.respond = lambda request: Raw(500) if (n := asked(whole_prompt(request))) == 2 else str(n + 5)
    assert benchmark(table, server.model, **options).results[0].faults == {"failed": 1}
    server.says("7")
    assert (benchmark(table, server.model, **options).results[0].value, len(server.requests)) == (1, 5)
    assert benchmark(table, server.model).results[0].value == 1 / 4


def test_a_server_that_fails_every_request_gets_no_score_and_its_cause_is_named(cli, server, save):
    table = save("q.jsonl", [{"question": f"What is {n}?", "answer": n + 5} for n in range(8)])
    server.respond = lambda request: Raw(500)
    alone = cli("bench", table, "-m", server.model, "--set", "retries=0")
    assert (alone.status, alone.out, "500" in alone.err) == (1, "", True)
    found = benchmark(table, Fake("m", lambda prompt: str(asked(prompt) + 5)), server.model, overrides={"retries": 0})
    assert ([result.value for result in found.results], found.comparisons) == ([1, None], [])
