import re

import pytest

from domainlm import finetune
from domainlm.adaptation.planning import prepare
from domainlm.adaptation.provenance import held_out_text, trained_text
from domainlm.adaptation.recipe import load_recipe
from domainlm.errors import InputError
from domainlm.train.evaluation import text_of

ON = {"comprehension.enabled": True, "comprehension.passage": 200}


def definitions(numbers):
    return " ".join(f'"Parcel {n}" means the land that is marked {n}00{n} on the plan.' for n in numbers)


def texts(recipe, overrides):
    """All that a run would train on, and all that it would be measured on."""
    job = prepare(load_recipe(recipe, overrides | {"held_out.share": 0.2, "replay.share": 0}))
    mixture, held = job.data.mixture, job.data.held_out["domain"]
    trained = [piece for step in range(1, mixture.steps + 1) for piece in mixture.step(step)]
    return ["\n".join(text_of(piece.tokens.tolist(), job.tokenizer) for piece in part) for part in (trained, held)]


@pytest.mark.parametrize("sizes", [[6] * 15, [90]], ids=["whole documents", "the end of one"])
def test_the_held_out_text_is_that_of_a_plain_run_and_no_task_draws_on_it(recipe, tmp_path, sizes):
    (tmp_path / "plans").mkdir()
    for number, size in enumerate(sizes):
        (tmp_path / f"plans/{number}.txt").write_text(definitions(range(10 + number * size, 10 + (number + 1) * size)))
    data = {"data": str(tmp_path / "plans")}
    (_, plain_held), (trained, held) = texts(recipe, data), texts(recipe, data | ON)
    assert held == plain_held
    marks = [set(re.findall(r"\d\d00\d\d", text)) for text in (trained, held)]
    assert len(marks[0]) > 50 and len(marks[1]) > 8 and marks[0].isdisjoint(marks[1])
    assert trained.count("Parcel") > 1.2 * len(marks[0]), "tasks repeat the terms"


def test_a_run_on_lessons_is_told_from_one_on_raw_text_and_knows_its_text(recipe, tmp_path):
    (tmp_path / "own.csv").write_text("prompt,completion\nName a colour.,Green.\n")
    (tmp_path / "rules.yaml").write_text("comprehension: {instructions: own.csv}")
    short = {"train.max_steps": 1, "held_out.tokens": 200}
    finetune(recipe, out=tmp_path / "raw", overrides=short)
    taught = short | {"domain": str(tmp_path / "rules.yaml")}
    with pytest.raises(InputError, match="differs in data"):
        finetune(recipe, out=tmp_path / "raw", overrides=taught)
    finetune(recipe, out=tmp_path / "raw", overrides=taught | {"comprehension.enabled": False})
    finetune(recipe, out=tmp_path / "taught", overrides=taught)
    assert held_out_text(tmp_path / "taught") == held_out_text(tmp_path / "raw")
    assert sum("Name a colour." in document.text for document in trained_text(tmp_path / "taught")) == 1
