"""Public data as rows for the later stages. The other stages_ benchmarks import it."""

import json
import random
from pathlib import Path


def write_rows(path, rows):
    Path(path).write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def sentiment_pairs(phrasebank):
    """From Financial PhraseBank's Sentences_50Agree.txt. Each label is right as often, and the replies are as long."""
    lines = dict(line.rsplit("@", 1) for line in Path(phrasebank).read_text("latin-1").splitlines())
    positive, negative = ([text for text in lines if lines[text] == label] for label in ("positive", "negative"))
    for texts in (positive, negative):
        random.Random(0).shuffle(texts)
    return [
        {
            "prompt": f"{text}\nIs this good or bad news?",
            "chosen": f"Verdict: {right} news.",
            "rejected": f"Verdict: {wrong} news.",
        }
        for good, bad in zip(positive, negative, strict=False)
        for text, right, wrong in ((good, "good", "bad"), (bad, "bad", "good"))
    ]


def answer_pairs(halueval):
    """From HaluEval's qa_one-turn_data.json: a right and an invented answer."""
    return [
        {
            "prompt": f"{row['knowledge']}\n\n{row['question']}",
            "chosen": row["right_answer"],
            "rejected": row["hallucinated_answer"],
        }
        for row in map(json.loads, Path(halueval).read_text().splitlines())
        if row["right_answer"] != row["hallucinated_answer"]
    ]


def as_instructions(pairs):
    return [{"prompt": pair["prompt"], "completion": pair["chosen"]} for pair in pairs]
