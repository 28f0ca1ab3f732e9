import os
import subprocess
import sys
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder

import domainlm


def test_help_imports_nothing_heavy():
    imports = subprocess.run(
        [sys.executable, "-Ximporttime", "-m", "domainlm", "--help"], capture_output=True, text=True
    )
    assert "finetune" in imports.stdout
    loaded = {line.rpartition("|")[2].strip() for line in imports.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"torch", "transformers", "numpy", "pydantic", "jinja2", "rich"}


def test_every_public_name_can_be_imported():
    assert all(callable(getattr(domainlm, name)) for name in dir(domainlm))


def test_the_wheel_runs_a_bundled_recipe_outside_the_checkout(tmp_path, tiny_model):
    (wheel,) = WheelBuilder(str(Path(__file__).parents[1])).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
    command = [sys.executable, "-m", "domainlm", "finetune", "recipes/finance.yaml", "--model", tiny_model()]
    command += ["--set=train.max_steps=2", "--set=train.sequence_length=64"]
    output = subprocess.check_output(command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": f"{tmp_path}/site"})
    assert b"\nbundled/corpora/finance.yaml" in output
    assert (tmp_path / "runs/finance/report.html").exists()
