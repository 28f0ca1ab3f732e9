"""The bundled tasks, each on a few made-up rows in its data set's own layout."""

import io
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pyarrow
import pytest
from huggingface_hub import hf_hub_url
from pyarrow import parquet

from domainlm import InputError, benchmark
from tests.bench.fakes import Fake, parity_rows

PAGE = {"pre_text": ["Sales rose."], "post_text": ["Costs fell."], "table": [["year", "2020"], ["sales", "30"]]}
NDA = {"id": 7, "text": "Keep it secret.", "annotation_sets": [{"annotations": {"n1": {"choice": "NotMentioned"}}}]}
ABSTRACT = {"QUESTION": "Does it work?", "CONTEXTS": ["It did."], "final_decision": "yes", "LONG_ANSWER": "SECRET"}
CASES = "Ann earns $5.\tAnn owes tax.\tEntailment\nBo earns $9.\tHow much?\t$2\n"

LAYOUTS = {
    "phrasebank": (
        {"Sentences_AllAgree.txt": "Café mail a@b.fi rose .@positive\n".encode("latin-1")},
        "Sentence: Café mail a@b.fi rose .\nSentiment:",
        ["positive"],
    ),
    "FiQA": (
        {
            "task1_post_ABSA_test.json": {
                "1": {"sentence": "X up", "info": [{"target": "X", "sentiment_score": "0.05"}]},
                "2": {
                    "sentence": "Y buys Z",
                    "info": [{"target": t, "sentiment_score": s} for t, s in zip("YZ", ("-0.4", "0.4"), strict=True)],
                },
            }
        },
        "Text: Y buys Z\nCompany: Z\nSentiment:",
        ["neutral", "negative", "positive"],
    ),
    "convfinqa": (
        {"dev.json": [{**PAGE, "annotation": {"dialogue_break": ["Sales?", "Half?"], "exe_ans_list": [30.0, 15.0]}}]},
        "sales | 30\nCosts fell.\n\nQuestion: Sales?\nAnswer: 30.0\n\nQuestion: Half?\nAnswer:",
        ["30.0", "15.0"],
    ),
    "ConvFinQA": (
        {
            "convfinqa_dev.json": [
                {
                    "text": "t",
                    "table": "a | 3",
                    "questions": ["A?", "B?"],
                    "programs": ["x0 = 3 - 1; ans = x0 / 3", "ans = 1 > 2"],
                },
                {"text": "u", "table": "b | 0", "questions": ["C?"], "programs": ["ans = 0"]},
            ]
        },
        "Question: C?\nAnswer:",
        ["0.66667", "no", "0"],
    ),
    "TAT-QA": (
        {
            "tatqa_dataset_dev.json": [
                {
                    "table": {"table": PAGE["table"]},
                    "paragraphs": [{"text": "In millions."}],
                    "questions": [
                        {"uid": "a", "question": "Kinds?", "answer": ["red", "blue"], "scale": ""},
                        {"uid": "b", "question": "Sales?", "answer": 30, "scale": "million"},
                    ],
                }
            ]
        },
        "sales | 30\nIn millions.\n\nQuestion: Sales?\nAnswer:",
        ["red, blue", "30 million"],
    ),
    "financebench": (
        {
            "financebench_open_source.jsonl": [
                {"question": "Debt?", "answer": "$4", "evidence": [{"evidence_text": "Debt 4"}]}
            ]
        },
        "Debt 4\n\nQuestion: Debt?\nAnswer:",
        ["$4"],
    ),
    "legalbench": (
        {
            "rule/test.tsv": "index\tanswer\tfacts\tgiveaway\n0\tNo\tIt was {{ said }}.\tSECRET\n",
            "rule/train.tsv": "index\tanswer\tfacts\n0\tYes\tIt was seen.\n",
            "rule/base_prompt.txt": "The rule.\n\nIts limit.\n\nQ: SECRET So?\nA: Yes\n\nQ: {{facts}} So?\nA:",
        },
        "The rule.\n\nIts limit.\n\nQ: It was seen. So?\nA: Yes\n\nQ: It was {{ said }}. So?\nA:",
        ["No"],
    ),
    "sara": (
        {"test.tsv": CASES, "statutes.txt": "§1. Pay."},
        "§1. Pay.\n\nAnn earns $5.\n\nQuestion: Ann owes tax.\nAnswer:",
        ["Entailment"],
    ),
    "sara/numeric": ({"test.tsv": CASES, "statutes.txt": "§1. Pay."}, "Question: How much?\nAnswer:", ["$2"]),
    "contract_nli": (
        {"dev.json": {"documents": [NDA], "labels": {"n1": {"hypothesis": "No copies."}}}},
        "Keep it secret.\n\nStatement: No copies.\n",
        ["not mentioned"],
    ),
    "coliee": (
        {
            "r1.xml": '<dataset><pair id="1" label="Y"><t1>Art. 1</t1><t2>So.</t2></pair></dataset>',
            "r2.xml": '<dataset><pair id="2" label="N"><t1>\nArt. 2 &amp; 3\n</t1><t2>Not so.</t2></pair></dataset>',
        },
        "Art. 2 & 3\n\nStatement: Not so.\n",
        ["yes", "no"],
    ),
    "pubmedqa": (
        {
            "ori_pqal.json": {"1": ABSTRACT | {"QUESTION": "SECRET"}, "2": ABSTRACT},
            "test_ground_truth.json": {"2": "yes"},
        },
        "Abstract: It did.\nQuestion: Does it work?\nAnswer:",
        ["yes"],
    ),
    "medqa": (
        {"phrases_no_exclude_test.jsonl": [{"question": "Group?", "options": {"A": "B", "B": "A"}, "answer_idx": "B"}]},
        "Question: Group?\nA. B\nB. A\nAnswer:",
        ["B"],
    ),
    "dialogue_notes": (
        {"MTS-Dialog-ValidationSet.csv": "ID,section_header,section_text,dialogue\n0,CC,Cough.,Doctor: Any cough?\n"},
        "Conversation:\nDoctor: Any cough?\n\nClinical note:",
        ["Cough."],
    ),
    "SST-2": (
        {"dev.tsv": "sentence\tlabel\ndull \t0\nfine \t1\n"},
        "Review: fine\nSentiment:",
        ["negative", "positive"],
    ),
}


@pytest.mark.parametrize("task", LAYOUTS)
def test_a_task_reads_its_original_files(task, save, samples, tmp_path):
    files, shown, answers = LAYOUTS[task]
    for name, content in files.items():
        save(f"data/{name}", content)
    benchmark(task, model := Fake("m"), data=tmp_path / "data", out=tmp_path / "out")
    assert [sample["answer"] for sample in samples(tmp_path / "out")] == answers
    assert any(shown in prompt for prompt in model.prompts), model.prompts
    assert not any("SECRET" in prompt for prompt in model.prompts)


def test_mmlu_has_lm_evals_prompt_from_either_layout(save, samples, tmp_path):
    save("csv/dev/world_facts_dev.csv", "First?,a,b,c,d,D\nSecond?,e,f,g,None,A\n")
    save("csv/test/world_facts_test.csv", '"Two\nlines? ",1,0, 2,3,B\n')
    (hub := tmp_path / "hub/world_facts").mkdir(parents=True)
    for split, rows in {
        "dev": [("First?", [*"abcd"], 3), ("Second?", [*"efg", "None"], 0)],
        "test": [("Two\nlines? ", ["1", "0", " 2", "3"], 1)],
    }.items():
        table = pyarrow.table(list(zip(*rows, strict=True)), names=["question", "choices", "answer"])
        parquet.write_table(table, hub / f"{split}-00000-of-00001.parquet")
    for layout in ("csv", "hub"):
        model = Fake(layout, lambda prompt: "B")
        [result] = benchmark("mmlu", model, data=tmp_path / layout, out=tmp_path / f"{layout}-out").results
        assert model.prompts == [
            "The following are multiple choice questions (with answers) about world facts.\n\n"
            "First?\nA. a\nB. b\nC. c\nD. d\nAnswer: D\n\nSecond?\nA. e\nB. f\nC. g\nD. None\nAnswer: A\n\n"
            "Two\nlines?\nA. 1\nB. 0\nC.  2\nD. 3\nAnswer:"
        ]
        assert (result.task, result.value, result.shots) == ("mmlu/world_facts", 1, 2)
        assert samples(tmp_path / f"{layout}-out")[0]["prediction"] == "B"


@pytest.mark.parametrize("domain", ["finance", "legal", "medical"])
def test_a_suite_with_no_downloads_runs_its_starters_and_says_how_to_supply_the_rest(domain):
    found = benchmark(domain, Fake("a"), Fake("b"), limit=3)
    roles = {task.task: task.role for task in found.tasks}
    assert roles == {
        f"{d}_{t}": r for d, r in ((domain, "domain"), ("general", "general")) for t in ("text", "starter")
    }
    assert all("Model-written" in task.credit for task in found.tasks)
    assert "sst2" in found.skipped
    assert all("--data" in cause for cause in found.skipped.values())


def test_a_suites_data_serves_only_the_tasks_that_have_a_folder_in_it(save, tmp_path):
    save("data/reviews/sst2/dev.tsv", "sentence\tlabel\ndull\t0\n")
    save("data/other/test.tsv", CASES)
    found = benchmark("legal", Fake("m"), data=tmp_path / "data", subsets=["sst2", "sara"])
    assert [task.task for task in found.tasks] == ["sst2"]
    assert "out of reach" in found.skipped["sara/entailment"]


def test_a_fourth_domain_takes_yaml_alone(save):
    save("insurance/claims.csv", "Claim;Outcome\nA flood;Y\nA bet;N\n")
    save("insurance/quiz.jsonl", parity_rows(8))
    save(
        "insurance/cover.yaml",
        "kind: label\ndata: claims.csv\nlabels: {Y: covered, N: excluded}\nfiles: {question: claim, answer: outcome}\n",
    )
    suite = save(
        "insurance/suite.yaml",
        "tasks:\n- cover.yaml\n- {task: quiz.jsonl, limit: 4}\n- {task: text, data: gone}\ngeneral: general_starter\n",
    )
    found = benchmark(suite, Fake("m", lambda prompt: "covered" if "flood" in prompt else "excluded"))
    assert [(task.task, task.n) for task in found.tasks] == [("cover", 2), ("quiz", 4), ("general_starter", 24)]
    assert found.results[0].value == 1
    assert "no such file" in found.skipped["text"]


@pytest.mark.parametrize(
    ("rows", "metric", "answers"),
    [
        ("Question,A,B,C,Answer\nOne?,x,y,z,c\nTwo?,p,q,,q\n", "accuracy", ["C", "B"]),
        ("Question,Option A,Option B,Correct answer\nOne?,x,y,B\nTwo?,p,q,p\n", "accuracy", ["B", "A"]),
        ("question,choice_1,choice_2,answer\nOne?,x,y,2\nTwo?,p,q,1\n", "accuracy", ["B", "A"]),
        ("question,choices,answer\nOne?,x|y,0\nTwo?,p|q,1\n", "accuracy", ["A", "B"]),
        ("question,choices,answer\nOne?,x|y,2\nTwo?,p|q,1\n", "accuracy", ["B", "A"]),
        ("text,label\na,Spam\nb,ham\nc,spam\nd,HAM\n", "accuracy", ["Spam", "ham", "Spam", "ham"]),
        ("question,answer\nOne?,$5\nTwo?,7%\n", "accuracy", ["$5", "7%"]),
        ("question,answer\nOne?,Paris\nTwo?,7%\n", "f1", ["Paris", "7%"]),
    ],
)
def test_a_table_of_questions_shows_its_own_kind(rows, metric, answers, save, samples, tmp_path):
    [result] = benchmark(save("mine.csv", rows), Fake("m"), out=tmp_path / "out").results
    assert (result.metric, [sample["answer"] for sample in samples(tmp_path / "out")]) == (metric, answers)


@pytest.mark.parametrize("options", [{}, {"strategies": "zero-shot"}, {"shots": 1}])
def test_a_table_may_mix_rows_with_and_without_choices(options, save, samples, tmp_path):
    rows = [f"Pick {n}?,x|y,y\nCount {n}?,,{n + 5}\n" for n in range(4)]
    model = Fake("m", lambda prompt: "B" if prompt.rfind("Pick") > prompt.rfind("Count") else "5")
    table = save("q.csv", "question,choices,answer\n" + "".join(rows))
    [result] = benchmark(table, model, limit=4, out=tmp_path / "out", **options).results
    assert (result.metric, result.n, result.value) == ("accuracy", 4, 3 / 4)
    assert [sample["prediction"] for sample in samples(tmp_path / "out")] == ["B", "5", "B", "5"]


def test_the_column_of_a_tables_questions_can_be_named(save):
    table = save("q.csv", "Review,Stars,Label\nDull,1,bad\nFine,4,good\n")
    benchmark(table, model := Fake("m"), overrides={"column": "review"})
    assert model.prompts[0].endswith("Question: Dull\nAnswer:")


@pytest.mark.parametrize(
    ("task", "content", "options", "message"),
    [
        ("pubmed", None, {}, "Did you mean 'pubmedqa'"),
        ("text", None, {}, "Give it with --data"),
        ("sst2", None, {"subsets": "dev"}, "leave --subset out"),
        ("mmlu", None, {"subsets": "anatomy"}, "out of reach .* --data"),
        ("mmlu", None, {"subsets": "anatomyy"}, "did you mean 'anatomy'"),
        ("general", None, {"subsets": ["general_starter", "astronomie"]}, "Did you mean 'astronomy'"),
        ("q.csv", "question,answer\nWhy?,So\n", {"data": "."}, "its own data"),
        ("q.json", '[{"question": null, "answer": "So"}]', {}, "'question' is empty"),
        ("q.csv", "question,gold\nWhy?,So\n", {}, r"q.csv:2: there is no 'answer' among its fields \(question, gold\)"),
        ("q.csv", "question,choices,answer\nOne?,x|y,1\n", {}, "numbered_from"),
        ("q.csv", "question;answer\nOne?;1,250\nTwo?;0,25\n", {}, "'0,25' would be taken for text"),
        ("t.yaml", "kind: label\nlables: [a, b]\n", {}, "t.yaml:2: unknown key 'lables'. Did you mean 'labels'"),
        ("t.yaml", "prompt: '{{ claim }}'\n", {}, "t.yaml:1: 'prompt' may use context, .*'claim' is undefined"),
        ("t.yaml", "shots: many\n", {}, "t.yaml:1: 'shots' should be a number under 1,000, or auto"),
        ("s.yaml", "tasks: [s.yaml]\n", {}, "lists itself"),
        ("general_starter", None, {"strategies": "soap-note"}, "needs 'dialogue'"),
    ],
)
def test_what_cannot_be_run_is_refused_with_its_remedy(task, content, options, message, save):
    with pytest.raises(InputError, match=message):
        benchmark(save(task, content) if content else task, Fake("m"), **options)


def test_a_bad_row_is_named_and_the_rest_go_on(save, caplog, monkeypatch):
    monkeypatch.setattr("domainlm.progress.log.propagate", True)
    [result] = benchmark(save("q.jsonl", [*parity_rows(4), {"question": "Why?"}]), Fake("m")).results
    assert result.n == 4
    assert "q.jsonl:5: there is no 'answer'" in caplog.text


def test_a_source_is_downloaded_once_and_one_out_of_reach_is_skipped(save, tmp_path, monkeypatch):
    monkeypatch.setattr("domainlm.bench.downloads.is_offline_mode", lambda: False)
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("set/test.csv", "question,answer\nOne?,1\nTwo?,2\n")
        archive.writestr("set/dev.csv", "question,answer\nThree?,3\n")
    save("site/all.zip", packed.getvalue())
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")) as site:
        threading.Thread(target=site.serve_forever, args=(0.005,), daemon=True).start()
        url = f"http://127.0.0.1:{site.server_port}"
        save("there.yaml", f"shots: 1\nfiles: {{source: '{url}/all.zip/set/test.csv', examples: [train.csv, dev.csv]}}")
        save("gone.yaml", f"files: {{source: '{url}/gone.csv'}}")
        save("hub.yaml", "files: {source: 'hf://datasets/owner/set/data/q.jsonl'}")
        save("site/datasets/owner/set/resolve/main/data/q.jsonl", parity_rows(4))
        monkeypatch.setattr("domainlm.bench.downloads.hf_hub_url", partial(hf_hub_url, endpoint=url))
        monkeypatch.setattr("domainlm.bench.downloads.build_hf_headers", dict)
        found = benchmark(save("suite.yaml", "tasks: [gone.yaml, there.yaml, hub.yaml]"), model := Fake("m"))
        site.shutdown()
    assert [result.n for result in found.results] == [2, 4]
    assert model.prompts[0] == "Question: Three?\nAnswer: 3\n\nQuestion: One?\nAnswer:"
    assert "HTTP 404" in found.skipped["gone"]
    monkeypatch.setattr("domainlm.bench.downloads.is_offline_mode", lambda: True)
    assert benchmark(tmp_path / "there.yaml", model).results[0].n == 2
