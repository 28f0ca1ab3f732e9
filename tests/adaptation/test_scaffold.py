from pathlib import Path

import pytest

from domainlm import assets, corpus
from domainlm.adaptation.recipe import load_recipe


@pytest.mark.parametrize("name", assets.bundled("recipes"))
def test_a_copied_recipe_uses_the_copied_files(cli, name):
    written = cli("init", name, "project", "--json").json()["written"]
    recipe = load_recipe(written[0], None)
    for path in [recipe.data[0].source] + [recipe.domain, *recipe.replay.data] * (recipe.objective == "pretrain"):
        assert Path(path).is_file()
        assert Path(path).is_relative_to(Path("project").absolute())
    assert recipe.train.max_steps is None


def test_a_domain_gets_its_own_prompts_and_the_general_ones(cli):
    cli("init", "legal")
    copied = {path.stem for path in Path("prompts").iterdir()}
    assert {"irac", "zero-shot"} <= copied
    assert "soap-note" not in copied


def test_edits_are_never_written_over(cli):
    cli("init", "finance")
    for path in ("recipes/finance.yaml", "corpora/general.yaml"):
        Path(path).write_text("edited")
    assert "exists already" in cli("init", "finance").refusal()
    assert cli("init", "legal").status == 0
    assert Path("recipes/finance.yaml").read_text() == Path("corpora/general.yaml").read_text() == "edited"


def test_an_unknown_domain_gets_the_nearest(cli):
    assert "Did you mean 'medical'?" in cli("init", "medicl").refusal()


@pytest.mark.parametrize("name", ["finance", "legal", "medical", "general"])
def test_the_starter_text_survives_its_own_rules(name):
    documents = list(corpus.prepare(str(assets.bundled("corpora")[name])).documents())
    assert len(documents) == len(list((assets.ROOT / "corpora" / name).iterdir())) >= 20
    assert sum(len(document.text) for document in documents) > 50_000
