"""Public data sets as collections of documents, with questions and the spans that answer them.

Each function takes the folder that holds `legal/`, `finance/` and `medical/`, laid out as docs/retrieval.md says.
"""

import csv
import json
import random
import re
import xml.etree.ElementTree as ET
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

BUDGET = 4_000  # Characters.
COMMON_WORDS = "Notice Target Keep Share Return Block Express Progress Principal General Total Direct".split()  # noqa: SIM905


@dataclass(frozen=True)
class Question:
    text: str
    document: str
    spans: list[tuple[int, int]]


@dataclass(frozen=True)
class Collection:
    documents: dict[str, str]
    questions: list[Question]

    def write(self, path: Path) -> Path:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(json.dumps({"id": id, "text": text}) + "\n" for id, text in self.documents.items()))
        return path


def recall(question: Question, found: list[tuple[str, int, int]]) -> float:
    """The share of the gold characters that lie within the first `BUDGET` characters retrieved."""
    gold = {offset for start, end in question.spans for offset in range(start, end)}
    seen, left = set(), BUDGET
    for document, start, end in found:
        if document == question.document:
            seen.update(range(start, min(end, start + left)))
        left = max(0, left - (end - start))
    return len(gold & seen) / len(gold)


class _Joined:
    """Documents that are put together from parts."""

    def __init__(self) -> None:
        self.documents: dict[str, str] = defaultdict(str)

    def add(self, id: str, part: str) -> tuple[int, int]:
        start = len(self.documents[id])
        self.documents[id] += f"{part}\n\n"
        return start, start + len(part)


def contracts(data: Path) -> Collection:
    """LegalBench-RAG's ContractNLI part. Each question names its agreement."""
    root = data / "legal/legalbench_rag"
    documents = {path.name: path.read_bytes().decode() for path in sorted(root.glob("corpus/contractnli/*.txt"))}
    tests = json.loads((root / "benchmarks/contractnli.json").read_bytes())["tests"]
    questions = [
        Question(test["query"], Path(test["snippets"][0]["file_path"]).name, [one["span"] for one in test["snippets"]])
        for test in tests
    ]
    return Collection(documents, questions)


def lower_case(data: Path) -> Collection:
    """The same, with the name moved to the end of the question and no capitals."""
    found = contracts(data)
    parts = [question.text.removeprefix("Consider ").partition("; ") for question in found.questions]
    texts = [f"{asked.rstrip('?')} in {name}".lower() for name, _, asked in parts]
    return replace(found, questions=[replace(one, text=text) for one, text in zip(found.questions, texts, strict=True)])


def common_names(data: Path) -> Collection:
    """Twelve agreements of ContractNLI's development split, in files named by words that they all might use."""
    dev = json.loads((data / "legal/contract_nli/dev.json").read_bytes())
    documents, questions = {}, []
    for name, document in zip(COMMON_WORDS, dev["documents"], strict=False):
        documents[f"{name}.txt"] = document["text"]
        for number, (label, found) in enumerate(document["annotation_sets"][0]["annotations"].items()):
            if found["spans"]:
                claim = dev["labels"][label]["hypothesis"].rstrip(".")
                text = (
                    f"Under {name}'s agreement, is it so that {claim}?"
                    if number % 2
                    else f"{claim}: true for the {name} NDA?"
                )
                questions.append(Question(text.lower(), f"{name}.txt", [document["spans"][n] for n in found["spans"]]))
    return Collection(documents, questions)


def filings(data: Path) -> Collection:
    """FinanceBench: the evidence pages of each filing, joined. Most questions name the company and the year."""
    joined, pages, questions = _Joined(), {}, []
    for line in (data / "finance/financebench/financebench_open_source.jsonl").read_text().splitlines():
        row, spans = json.loads(line), []
        for evidence in row["evidence"]:
            page, quoted = evidence["evidence_text_full_page"], evidence["evidence_text"].strip()
            key = row["doc_name"], evidence["evidence_page_num"]
            start, end = pages[key] = pages.get(key) or joined.add(row["doc_name"], page)
            spans.append((start + at, start + at + len(quoted)) if (at := page.find(quoted)) >= 0 else (start, end))
        questions.append(Question(row["question"], row["doc_name"], spans))
    return Collection(joined.documents, questions)


def _sections(data: Path) -> list[tuple[int, str, str, str]]:
    """The title, number, heading and text of each section of the US Code that is short and has a heading of its own."""
    found = []
    for title in (4, 9, 13, 17, 39):
        text = (data / f"legal/us_code/Title_{title:02}.txt").read_text()
        for number, heading, body in re.findall(
            r"-HEAD-\s+Sec\. (\w+)\. ((?:.+\n)+)\n-STATUTE-\n((?:.*\n)+?)-[A-Z]", text
        ):
            if 0 < len(body.strip()) < 3_000:
                found.append((title, number, " ".join(heading.split()), body.rstrip()))
    headings = [heading for _, _, heading, _ in found]
    return [section for section in found if headings.count(section[2]) == 1]


def articles(data: Path) -> Collection:
    """A document for each such section, without its heading, which is the question."""
    sections = {f"{title}-{number}": (heading, body) for title, number, heading, body in _sections(data)}
    questions = [Question(heading, id, [(0, len(body))]) for id, (heading, body) in sections.items()]
    return Collection({id: body for id, (_, body) in sections.items()}, questions)


def rulebooks(data: Path) -> Collection:
    """The same sections and questions, with a document for each title."""
    joined, questions = _Joined(), []
    for title, number, heading, body in _sections(data):
        questions.append(Question(heading, f"Title {title}", [joined.add(f"Title {title}", f"Sec. {number}.\n{body}")]))
    return Collection(joined.documents, questions)


def reports(data: Path) -> Collection:
    """TAT-QA's paragraphs and tables in eight long documents, with the questions that a paragraph answers."""
    joined, questions = _Joined(), []
    for number, context in enumerate(json.loads((data / "finance/tatqa/tatqa_dataset_dev.json").read_bytes())):
        id = f"report-{number % 8}"
        spans = {str(paragraph["order"]): joined.add(id, paragraph["text"]) for paragraph in context["paragraphs"]}
        joined.add(id, "\n".join(f"| {' | '.join(row)} |" for row in context["table"]["table"]))
        for asked in context["questions"]:
            if asked["answer_from"] == "text" and asked["rel_paragraphs"]:
                questions.append(Question(asked["question"], id, [spans[n] for n in asked["rel_paragraphs"]]))
    return Collection(joined.documents, questions)


def tax_code(data: Path) -> Collection:
    """SARA: a claim cites a subsection, and the gold is that subsection, found by its letter at the margin."""
    documents = {path.name: path.read_text() for path in sorted((data / "legal/sara/statutes").iterdir())}
    questions = []
    with (data / "legal/sara/train.tsv").open() as file:
        for _, claim, _ in csv.reader(file, delimiter="\t"):
            if cited := re.search(r"(?i)section (\d+)\(([a-z])\)", claim):
                id = f"section{cited[1]}"
                if part := re.search(rf"(?ms)^\({cited[2]}\).*?(?=^\([a-z]\)|\Z)", documents[id]):
                    questions.append(Question(claim, id, [part.span()]))
    return Collection(documents, questions)


def abstracts(data: Path) -> Collection:
    """The first 400 abstracts of PubMedQA, without their conclusions."""
    rows = dict(list(json.loads((data / "medical/pubmedqa/ori_pqal.json").read_bytes()).items())[:400])
    documents = {id: "\n".join(row["CONTEXTS"]) for id, row in rows.items()}
    return Collection(documents, [Question(row["QUESTION"], id, [(0, len(documents[id]))]) for id, row in rows.items()])


def conditions(data: Path) -> Collection:
    """160 topics of MedQuAD: each one's answers, joined under its name. No default was chosen on this."""
    joined, questions = _Joined(), []
    for number, path in enumerate(random.Random(0).sample(sorted((data / "medical/medquad").glob("*/*.xml")), 160)):
        root, id = ET.parse(path).getroot(), f"{number}.txt"
        if focus := root.findtext("Focus"):
            joined.add(id, focus)
            answers = defaultdict(list)
            for pair in root.iter("QAPair"):
                if answer := (pair.findtext("Answer") or "").strip():
                    answers[pair.findtext("Question")].append(joined.add(id, answer))
            questions += [Question(text, id, spans) for text, spans in answers.items()]
    return Collection(joined.documents, questions)


COLLECTIONS = {
    build.__name__: build
    for build in (
        contracts,
        lower_case,
        common_names,
        filings,
        articles,
        rulebooks,
        reports,
        tax_code,
        abstracts,
        conditions,
    )
}


def halved(collection: Collection) -> Collection:
    """Without every second document. The questions all stay. A company's filings stay or go together."""
    groups = sorted({id.split("_20")[0].upper() for id in collection.documents})
    kept = {id: text for id, text in collection.documents.items() if id.split("_20")[0].upper() in groups[::2]}
    return replace(collection, documents=kept)
