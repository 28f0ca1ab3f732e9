import shutil

import pytest

from domainlm import InputError, finetune
from domainlm.adaptation.provenance import held_out_text, trained_text
from tests.tiny import prose

SHORT = {"train.max_steps": 1}


def test_held_out_text_is_what_the_run_was_measured_on(recipe, tmp_path):
    run = finetune(recipe, out=tmp_path / "run", overrides=SHORT)
    passages = held_out_text(tmp_path / "run")
    assert all(any(passage.startswith(sample.prompt) for passage in passages) for sample in run.samples)
    assert all(any(passage in prose(seed) for seed in range(20)) for passage in passages)

    (tmp_path / "documents" / "0.txt").write_text(prose(99))
    with pytest.raises(InputError, match="'data' has changed"):
        held_out_text(tmp_path / "run")
    shutil.rmtree(tmp_path / "documents")
    with pytest.raises(InputError, match=r"cannot be read again.*no such file"):
        held_out_text(tmp_path / "run")


def test_trained_text_covers_every_stage_of_a_chain(recipe, tmp_path):
    (tmp_path / "later.txt").write_text(prose(50, 600))
    finetune(recipe, out=tmp_path / "first", overrides=SHORT)
    finetune(recipe, model=tmp_path / "first", data=tmp_path / "later.txt", out=tmp_path / "second", overrides=SHORT)
    texts = {document.text for document in trained_text(tmp_path / "second")}
    assert texts == {*map(prose, range(24)), prose(50, 600)}

    shutil.rmtree(tmp_path / "first")
    with pytest.raises(InputError, match="first, which is gone"):
        trained_text(tmp_path / "second")
