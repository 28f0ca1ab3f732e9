"""`verify` on answers that take a figure or a name from the right sentence, but the wrong one.

    python benchmarks/verification_roles.py [--tatqa tatqa_dataset_dev.json]

verification_roles.tsv is model-written and model-labelled. In TAT-QA, the true answer is a figure that people marked in
a paragraph, and a false one is each other figure of the same form in its sentence.
"""

import csv
import json
import re
from argparse import ArgumentParser
from collections.abc import Iterator
from pathlib import Path

from verification_public import Labelled, report

from domainlm.models.entailment import Entailment
from domainlm.verification.verifying import MODEL

FORMS = [re.compile(form) for form in (r"[$£]\d(?:[\d,.]*\d)?(?: [mb]illion|m\b)?", r"\d[\d.]*%")]


def written() -> Iterator[Labelled]:
    with Path(__file__).with_suffix(".tsv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file, delimiter="\t"):
            yield Labelled(row["source"], row["true"], row["question"], True)
            yield Labelled(row["source"], row["false"], row["question"], False)


def tatqa(path: Path) -> Iterator[Labelled]:
    for context in json.loads(path.read_bytes()):
        source = "\n\n".join(paragraph["text"] for paragraph in context["paragraphs"])
        for asked in context["questions"]:
            answer = asked["answer"][0] if asked["answer_type"] == "span" else ""
            sentences = [one for one in re.split(r"(?<=\.)\s+(?=[A-Z])|\n", source) if answer in one]
            forms = [form for form in FORMS if len(form.findall(answer)) == 1]
            if len(sentences) == len(forms) == 1 and (true := forms[0].search(sentences[0], sentences[0].find(answer))):
                for figure in dict.fromkeys(forms[0].findall(sentences[0])):
                    yield Labelled(source, figure, asked["question"], figure == true[0])


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--tatqa", type=Path)
    options, model = parser.parse_args(), Entailment(MODEL)
    report("Model-written", list(written()), model)
    if options.tatqa:
        report("TAT-QA", list(tatqa(options.tatqa)), model)
