import pytest

from domainlm import InputError
from tests.corpus.texts import prose, reworded, write_rows

QUESTION = prose("question", 40).split()


@pytest.fixture
def exam(tmp_path):
    rows = [{"question": prose("other", 40)}, {"item": {"context": [" ".join(QUESTION)]}, "answer": 2}]
    return write_rows(tmp_path / "exam.jsonl", rows)


def quoting(seed, words):
    return f"{prose(seed)} {' '.join(words)} {prose((seed, 'end'))}"


def test_thirteen_shared_words_remove_a_document_and_twelve_do_not(build, exam, small_batches):
    shouted = [f"{word.upper()}," for word in QUESTION[20:33]]
    rows = {"12": quoting(0, QUESTION[5:17]), "13": quoting(1, QUESTION[5:18]), "shouted": quoting(2, shouted)}
    built = build(rows, against=exam)
    assert built.reasons == {"13": "contaminated", "shouted": "contaminated"}
    assert "exam.jsonl:2" in built.removed["13"]["detail"]
    assert " ".join(QUESTION[5:18]) in (built.corpus.folder / "report.html").read_text()


def test_a_phrase_that_many_documents_share_is_no_leak(build, exam, small_batches):
    rows = {str(n): quoting(n, QUESTION[:15]) for n in range(11)} | {"leak": quoting("leak", QUESTION)}
    assert build(rows, against=exam).reasons == {"leak": "contaminated"}


def test_a_leak_with_many_copies_is_still_a_leak(build, exam):
    rows = {str(n): reworded(quoting(0, QUESTION), {n}) for n in range(15)}
    built = build(rows | {"clean": prose(1)}, against=exam)
    assert built.reasons == dict.fromkeys(rows, "contaminated")
    assert set(built.originals.values()) == {None}


def test_a_short_question_is_sought_with_its_options_even_in_the_first_row_of_a_csv(build, tmp_path):
    cells = ["Which nerve supplies the deltoid muscle?", "The axillary nerve", "The radial nerve", "The ulnar nerve"]
    (tmp_path / "exam.csv").write_text(",".join([*cells, "A"]) + f"\n{prose(5, 20)},one,two,three,B\n")
    built = build({"leak": quoting(0, cells), "clean": prose(1)}, against=tmp_path / "exam.csv")
    assert list(built.removed) == ["leak"]


@pytest.mark.parametrize("content", ['{"question": "Too short?"}\n', f'{{"q": "{prose(0)}"}}\n{{broken\n'])
def test_a_benchmark_that_cannot_be_checked_stops_the_build(build, tmp_path, content):
    (tmp_path / "exam.jsonl").write_text(content)
    with pytest.raises(InputError, match=r"exam\.jsonl"):
        build({"a": prose(0)}, against=tmp_path / "exam.jsonl")
