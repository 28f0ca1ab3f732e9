import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sentence_transformers import SentenceTransformer
from transformers import BertForSequenceClassification

from domainlm import Index, InputError, build_index, search
from domainlm.models.embedding import Embedder
from domainlm.retrieval.ranking import Ranking, rerank
from domainlm.retrieval.terms import words
from domainlm.retrieval.vectors import VectorIndex
from tests.readers.build import lines, pdf
from tests.retrieval.samples import DOCUMENTS, SUPPLY, save_bert


@pytest.mark.parametrize("case", [str, str.lower, str.upper])
@pytest.mark.parametrize(
    ("question", "document"),
    [
        ("How much insurance must Zorblat carry?", "zorblat-supply.md"),
        ("How much insurance must Quimby Foods carry?", "QuimbyFoods.md"),
        ("How much insurance must Target carry?", "Target.md"),
        ("Under Zorblat's agreement, what is the target for insurance?", "zorblat-supply.md"),
    ],
)
def test_a_named_document_comes_first_in_any_case(library, question, document, case):
    best, *rest = library.search(case(question))
    assert (best.document, best.headings[-1]) == (document, "5. Insurance")
    assert all(one.score < best.score - 0.3 for one in rest if one.document != document)


def test_a_question_that_names_none_searches_everything(library):
    found = library.search("How much insurance must be carried?", 3)
    assert {(one.document, one.headings[-1]) for one in found} == {
        (name, "5. Insurance") for name in list(DOCUMENTS)[:3]
    }


def test_a_party_is_found_in_a_document_with_no_name(index_of):
    parties = ["Zorblat", "Quimby Foods", "Target"]
    index = index_of(
        {str(n): SUPPLY.format(party=party, goods="nuts", days=5, cover="1") for n, party in enumerate(parties)}
    )
    assert [index.search(f"can {party.lower()} assign it")[0].document for party in parties] == ["0", "1", "2"]


def test_a_year_tells_one_companys_reports_apart(index_of):
    reports = {
        "BESTFREIGHT_2022_10K": "Best Freight",
        "BESTFREIGHT_2023_10K": "Best Freight",
        "QUIMBY_2023_10K": "Quimby",
    }
    text = "{} had sales.\n\n# Debt\n\nDebt in 2022 and 2023 was low, and freight did best."
    index = index_of({id: text.format(company) for id, company in reports.items()})
    assert index.search("What was Best Freight's debt in FY23?")[0].document == "BESTFREIGHT_2023_10K"


def test_a_cited_section_comes_before_text_that_cites_it(library):
    best = library.search("what does section 4 of the zorblat agreement say")[0]
    assert (best.document, best.headings[-1]) == ("zorblat-supply.md", "4. Force majeure")


def test_a_passage_brings_its_definitions_and_references(library):
    related = {
        one.relation: one.text for found in library.search("When must Zorblat deliver?", 2) for one in found.related
    }
    assert related["definition"] == '"Products" means the steel valves listed in the order.'
    assert related["reference"].startswith("## 4. Force majeure")


def test_a_reference_leads_to_the_file_that_is_that_section_but_not_out_of_another_act(index_of):
    index = index_of(
        {
            "a": "§1. Tax\n\nA fee under section 2(b) is due, as is one under section 3 of the Trade Act.",
            "b": "§2. Fees\n\n(a) One is low.\n\n(b) One is high.",
            "c": "§3. Other\n\nNothing.",
        }
    )
    assert [(one.document, one.text) for one in index.search("section 1")[0].related] == [("b", "(b) One is high.")]


@given(st.text("abc 4(§)'s.\n-é保\ud800\0", min_size=1, max_size=30) | st.sampled_from(list(DOCUMENTS.values())))
def test_every_passage_is_its_documents_span(library, question):
    if not words(question):
        with pytest.raises(InputError, match="empty"):
            library.search(question)
        return
    found = library.search(question, 1_000)
    assert len({(one.document, one.start) for one in found}) == len(found) == library.stored.record.passages
    assert [one.score for one in found] == sorted((one.score for one in found), reverse=True)
    for one in [*found, *(related for passage in found for related in passage.related)]:
        assert DOCUMENTS[one.document][one.start : one.end] == one.text


def test_text_is_indexed_unaltered(index_of):
    text = "\r\n  Fee 😀\xa0due\0 now.\r\n\r\n" + "The same line again.\r\n" * 400
    index = index_of({"odd": text})
    assert index.document("odd").text == text
    assert all(text[one.start : one.end] == one.text for one in index.search("same line", 100))


def test_a_pdfs_passage_knows_its_page(tmp_path, embedder):
    pages = [
        [f"{n}. {topic}", f"The {topic.lower()} is set out on this page."]
        for n, topic in enumerate(["Fee", "Guarantee", "Record"], 1)
    ]
    (tmp_path / "a.pdf").write_bytes(pdf(*(lines(*page, step=30) for page in pages)))
    built = build_index(tmp_path / "a.pdf", tmp_path / "index", overrides={"embedder": embedder})
    assert [search(built.out, topic)[0].page for topic in ("fee", "guarantee", "record")] == [1, 2, 3]


@pytest.mark.parametrize("name", ["Target.md", "target", "T*.MD"])
def test_a_document_filter_beats_a_name(library, name):
    assert {one.document for one in library.search("Can Zorblat assign?", 50, documents=[name])} == {"Target.md"}


@pytest.mark.parametrize("exact_limit", [0, 100])
def test_metadata_narrows_a_search(index_of, exact_limit):
    rows = [{"id": n, "text": f"The fee is {n}.", "Year": 2020 + n % 3, "tags": ["x", f"t{n % 2}"]} for n in range(30)]
    index = index_of(rows, exact_limit=exact_limit)
    found = index.search("price", 30, where={"year": "2021", "tags": "T0"})
    assert sorted(int(one.document) for one in found) == [4, 10, 16, 22, 28]
    with pytest.raises(InputError, match="Did you mean 'tags'"):
        index.search("fee", where={"tag": "x"})
    with pytest.raises(InputError, match="No document passes"):
        index.search("fee", where={"year": "1999"})


def test_an_approximate_index_finds_what_it_says_it_does():
    generator = np.random.default_rng(0)
    points = (
        generator.normal(size=(40, 16))[generator.integers(40, size=2_100)] + generator.normal(size=(2_100, 16)) / 2
    ).astype("f")
    vectors, questions = np.split(points / np.linalg.norm(points, axis=1, keepdims=True), [2_000])
    index, recall = VectorIndex.build(vectors, 1_999)
    found = np.mean([np.isin(np.argsort(-vectors @ one)[:10], index.nearest(one, 10)).mean() for one in questions])
    assert index.index.nprobe < index.index.nlist / 2
    assert found >= recall - 0.02 >= 0.96


def test_a_reranker_reorders_passages_but_not_out_of_the_named_document():
    ranking = Ranking.of(np.arange(5), np.array([0.9, 0.8, 0.7, 0.6, 0.95], "f"), np.array([1, 1, 1, 1, 0], "f"))
    judged = rerank(ranking, lambda rows: np.array([0, 3, 2, 1, 4], "f")[rows])
    assert judged.rows.tolist() == [1, 0, 2, 3, 4]


def test_only_a_cross_encoder_is_taken_as_a_reranker(library, embedder, tmp_path):
    reranker = str(save_bert(tmp_path, BertForSequenceClassification, num_labels=1, num_hidden_layers=1))
    assert Index(library.folder, reranker=reranker).search("Can Zorblat assign?")[0].document == "zorblat-supply.md"
    with pytest.raises(InputError, match="not a reranker"):
        Index(library.folder, reranker=embedder).search("fee")


def test_vectors_are_the_librarys_whatever_the_batch(embedder):
    library, texts = SentenceTransformer(embedder), ["fee " * (n * 7 % 90) + "order" for n in range(30)]
    assert np.allclose(Embedder(embedder).embed(texts), library.encode(texts, normalize_embeddings=True), atol=0.01)


def test_an_embedders_pickled_weights_are_not_loaded(tmp_path):
    folder = save_bert(tmp_path)
    (folder / "modules.json").write_text(
        json.dumps([{"path": "2_Dense", "type": "sentence_transformers.models.Dense"}])
    )
    (folder / "2_Dense").mkdir()
    (folder / "2_Dense/pytorch_model.bin").touch()
    with pytest.raises(InputError, match=r"2_Dense/model\.safetensors"):
        Embedder(str(folder))


def test_e5_gets_its_prefixes(tmp_path, embedder):
    plain, e5 = Embedder(embedder), Embedder(str(save_bert(tmp_path / "e5-small")))
    assert not np.array_equal(e5.embed(["fee"]), plain.embed(["fee"]))
    assert np.array_equal(e5.embed(["fee"], "document"), plain.embed(["passage: fee"]))
    assert np.array_equal(e5.embed(["fee"]), plain.embed(["query: fee"]))


def test_threads_get_their_own_results(library):
    questions = [f"{topic} of {party}" for topic in ("insurance", "delivery") for party in ("Zorblat", "Target")] * 6
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(library.search, questions)) == [library.search(question) for question in questions]


def test_a_batch_gives_a_line_for_each_row(cli, library, tmp_path):
    (tmp_path / "q.jsonl").write_text(
        '{"question": "hepatitis B", "note": "any other text"}\n{"question": " "}\n{oops\n{"question": "retail"}\n'
    )
    outcome = cli("search", library.folder, "--input", "q.jsonl", "--top", 1, "--json")
    lines = [json.loads(line) for line in outcome.out.splitlines()]
    assert [[one["document"] for one in line["passages"]] for line in lines] == [
        ["leaflet.txt"],
        [],
        [],
        ["results.md"],
    ]
    assert lines[0]["passages"][0].keys() >= {"document", "source", "start", "end", "text", "score"}
    assert outcome.status == 0
    assert "q.jsonl:2" in outcome.err


def test_a_file_with_no_column_of_questions_is_refused(cli, library, tmp_path):
    (tmp_path / "q.csv").write_text("id,author\n1,someone\n")
    assert "question" in cli("search", library.folder, "--input", "q.csv").refusal()


def test_people_see_the_place_and_no_terminal_codes(cli, index_of):
    out = cli("search", index_of({"a": "# Fees\n\nThe fee \x1b[2Jis due."}).folder, "fee").out
    assert out.startswith("[1] a, Fees\n")
    assert "\x1b" not in out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([" ?"], "The question is empty"),
        ([], "Give either a question or --input"),
        (["x" * 10_001], "10,000 is the limit"),
        (["fee", "--top", 0], "--top must be from 1"),
        (["fee", "--document", "Targit.md"], "Did you mean 'Target.md'"),
        (["fee", "--where", "year"], "expected NAME=VALUE"),
    ],
)
def test_a_bad_search_is_refused(cli, library, arguments, cause):
    assert cause in cli("search", library.folder, *arguments).refusal()


def test_the_latest_index_keeps_the_loaded_embedder(index_of):
    index = index_of({"terms": "The fee is ten."})
    assert index.latest() is index
    index_of({"terms": "The fee is twenty."})
    assert index.latest().document("terms").text == "The fee is twenty."
    assert index.latest().embedder is index.embedder


def test_an_embedder_leaves_other_progress_bars_on(embedder):
    from transformers.utils.logging import is_progress_bar_enabled

    from domainlm.models.embedding import Embedder

    before = is_progress_bar_enabled()
    Embedder(embedder)
    assert is_progress_bar_enabled() == before
