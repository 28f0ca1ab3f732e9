import pytest

from domainlm import InputError, benchmark
from tests.bench.fakes import Fake

DOCUMENTS = {
    "lease.txt": "The tenant shall pay a deposit of $900 before moving in.",
    "loan.txt": "The borrower shall pay interest of 7% on the loan each year.",
}


def test_recall_is_the_share_of_the_answer_within_the_budget(cli, index_of, save):
    folder = index_of(DOCUMENTS).folder
    snippets = [{"file_path": "leases/lease.txt", "span": [0, 40]}]
    save(
        "data/benchmarks/leases.json",
        {"tests": [{"query": DOCUMENTS["lease.txt"], "snippets": snippets}]},
    )
    command = ["bench", "legalbench_rag", "--data", "data", "--json"]
    assert cli(*command, "--index", folder).json()["results"][0]["value"] == 1
    assert cli(*command, "--model", folder, "--set", "budget=10").json()["results"][0]["value"] == 0.25
    assert "Add --index" in cli(*command).refusal()


def test_an_index_of_other_documents_is_refused(index_of, save):
    spans = save("spans.csv", "question,document,start,end\nWhat rent?,other.txt,0,9\n")
    with pytest.raises(InputError, match="holds none of the documents"):
        benchmark("retrieval", indexes=index_of(DOCUMENTS).folder, data=spans)


def test_grounding_tells_correct_unsupported_and_refused_answers_apart(index_of, save, samples, tmp_path):
    def says(prompt):
        if "Excerpts" in prompt:
            return DOCUMENTS["lease.txt" if "Question: What deposit" in prompt else "loan.txt"]
        return "I don't know." if "interest" in prompt else "It is $500."

    rows = "question,answer\nWhat deposit shall the tenant pay?,$900\nWhat interest shall the borrower pay?,7%\n"
    table, folder = save("q.csv", rows + "Who painted Zorblat's zeppelin?,\n"), index_of(DOCUMENTS).folder
    alone, helped = benchmark("grounding", Fake("m", says), data=table, indexes=folder, out=tmp_path / "out").results
    outcomes = [sample["prediction"] for sample in samples(tmp_path / "out")]
    assert outcomes == ["unsupported", "refused", "unsupported", "correct", "correct", "refused"]
    assert (alone.value, helped.value, alone.figures["unsupported"]) == (0, 1, pytest.approx(2 / 3))
