import json
import re
import shutil

import numpy as np
import pytest

import domainlm
from domainlm.forecasting.law import Posterior
from tests.tiny import prose

BUDGETS = (1000, 2000, 4000, 8000, 16_000)


def true_loss(tokens):
    return 0.6 + 0.4 * (1 + tokens / 2000) ** -0.3


@pytest.fixture(scope="module")
def finetune(tiny_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("forecast")
    (folder / "documents").mkdir()
    for seed in range(40):
        (folder / "documents" / f"{seed}.txt").write_text(prose(seed))
    (folder / "general.txt").write_text(prose(99))
    (folder / "recipe.yaml").write_text("""\
data: documents
replay: {share: 0}
held_out: {general: general.txt}
hardware: {precision: float32}
train: {sequence_length: 64, tokens_per_step: 256, learning_rate: 2e-3}
""")

    def run(steps, **shape):
        arguments = {"model": tiny_model(**shape), "out": tmp_path_factory.mktemp("run")}
        return domainlm.finetune(folder / "recipe.yaml", **arguments, overrides={"train.max_steps": steps})

    return run


@pytest.fixture(scope="module")
def real(finetune):
    return [finetune(steps) for steps in (2, 4, 8, 16)]


@pytest.fixture
def made_up(real, tmp_path):
    """A function that writes a real run's manifest again, with other figures and settings."""

    def write(tokens, loss=None, identity=None, like=real[0].out):
        folder = shutil.copytree(like, tmp_path / f"run-{len(list(tmp_path.glob('run-*')))}")
        manifest = json.loads((folder / "manifest.json").read_bytes())
        manifest["identity"] |= {"train.max_steps": tokens, **(identity or {})}
        bits = {"domain": {"base": true_loss(0), "adapted": loss or true_loss(tokens)}}
        manifest["result"] |= {"tokens": tokens, "bits_per_byte": bits}
        (folder / "manifest.json").write_text(json.dumps(manifest))
        return folder

    return write


def test_a_real_run_that_was_not_fitted_falls_in_the_interval(cli, real):
    *small, large = real
    result = cli("forecast", *(run.out for run in small), "--tokens", large.tokens, "--json").json()
    prediction = result["prediction"]
    assert prediction["low"] < large.bits_per_byte["domain"]["adapted"] < prediction["high"]
    assert prediction["high"] < small[-1].bits_per_byte["domain"]["adapted"]


def test_a_known_law_is_predicted_and_the_fit_gives_the_prediction(cli, made_up):
    result = cli("forecast", *map(made_up, BUDGETS), "--json").json()
    fit, prediction = result["fit"], result["prediction"]
    assert prediction["tokens"] == 64_000
    assert prediction["loss"] == pytest.approx(true_loss(64_000), rel=0.01)
    by_fit = fit["floor"] + fit["data_term"] * (1 + 64_000 / fit["onset"]) ** -fit["data_exponent"]
    assert by_fit == pytest.approx(prediction["loss"], rel=0.002)


def test_the_interval_widens_with_reach_and_with_scatter(made_up, tmp_path):
    def width(runs, tokens):
        prediction = domainlm.forecast(runs, tokens=tokens, out=tmp_path / "plot.html").prediction
        return prediction.high - prediction.low

    clean = [made_up(tokens) for tokens in BUDGETS]
    noisy = [made_up(tokens, true_loss(tokens) + 0.01 * (-1) ** n) for n, tokens in enumerate(BUDGETS)]
    assert width(clean, "20k") < width(clean, "0.1M") < width(clean, "1e6")
    assert width(noisy, "20,000") > 2 * width(clean, 20_000)


def test_the_interval_holds_about_as_often_as_it_says():
    random, tokens, held = np.random.default_rng(0), np.array([0, *BUDGETS[:4], 40_000]), 0
    for _ in range(30):
        *losses, true = true_loss(tokens) + 0.003 * random.standard_normal(len(tokens))
        interval = Posterior(tokens[:-1], np.ones(5), losses).predict(tokens[-1], 1)
        assert interval.high - interval.low < 0.15
        held += interval.low < true < interval.high
    assert held >= 27


def test_a_larger_model_is_predicted_from_smaller_ones(cli, finetune, made_up):
    # A layer of the tiny model has 36,992 parameters, and the rest of it 49,216.
    sizes = {layers: 49_216 + 36_992 * layers for layers in (1, 4, 12)}
    runs = [
        made_up(1000, 0.5 + 10 * size**-0.3, like=finetune(1, num_hidden_layers=n).out) for n, size in sizes.items()
    ]
    result = cli("forecast", *runs, "--parameters", "1M", "--json").json()
    assert [run["parameters"] for run in result["runs"]] == list(sizes.values())
    assert result["prediction"]["loss"] == pytest.approx(0.5 + 10 * 1e6**-0.3, rel=0.01)
    assert "3 or more token budgets" in cli("forecast", *runs, "--tokens", "1M").refusal()


@pytest.mark.parametrize(
    ("identity", "cause"),
    [
        ({"data": ["other", [40]]}, "different held-out text, as they differ in data"),
        ({"held_out.tokens": 99}, "differ in held_out.tokens"),
        ({"train.sequence_length": 32}, "the length of a sequence"),
        ({"method": "qlora"}, "4 bits"),
    ],
)
def test_runs_whose_losses_do_not_compare_are_refused(cli, made_up, identity, cause):
    assert cause in cli("forecast", *map(made_up, BUDGETS), made_up(500, identity=identity)).refusal()


def test_what_could_mislead_is_said(cli, made_up):
    runs = [*map(made_up, BUDGETS), made_up(3000, 0.96, {"train.learning_rate": 1.0})]
    said = cli("forecast", *runs, "--tokens", "8M").err
    for caution in (
        "also differ in train.learning_rate.",
        "500 times the largest",
        "epochs of this text",
        "misses a run",
    ):
        assert caution in said
    assert cli("forecast", *runs[:-1]).err == ""


def test_runs_that_show_no_curve_are_refused(cli, made_up, tmp_path):
    two = [made_up(1000), made_up(2000)]
    assert "these have 2" in cli("forecast", *two, two[0], made_up(2000, identity={"train.seed": 1})).refusal()
    assert "No falling power law" in cli("forecast", *two, made_up(4000, 0.99)).refusal()
    assert "not a domainlm run" in cli("forecast", *two, "missing").refusal()
    assert "3 or more model sizes" in cli("forecast", *two, made_up(4000), "--parameters", "8B").refusal()
    for count in ("lots", "0", "1,5M", "-3", "1e99"):
        assert "expected a count" in cli("forecast", *two, "--tokens", count).refusal()
    assert not (tmp_path / "forecast.html").exists()


def test_the_plot_shows_each_run_and_replaces_only_another_plot(cli, made_up, tmp_path):
    runs = [made_up(1000).rename(tmp_path / "<b>"), made_up(10_000).rename(tmp_path / "b"), made_up(100_000)]
    for _ in range(2):
        assert "Interval" in cli("forecast", *runs).out
    page = (tmp_path / "forecast.html").read_text()
    dots = re.findall(r'<circle cx="([\d.]+)" cy="([\d.]+)"[^>]*><title>([^<]*)', page)
    assert [float(x) for x, _, _ in dots] == pytest.approx([0, 800 / 3, 1600 / 3], abs=0.1)
    assert float(dots[0][1]) < float(dots[1][1]) < float(dots[2][1])
    assert dots[0][2].endswith("&lt;b&gt;")

    (tmp_path / "mine.html").write_text("mine")
    assert "will not be written over" in cli("forecast", *runs, "--out", "mine.html").refusal()
    assert (tmp_path / "mine.html").read_text() == "mine"


def test_the_plot_may_go_into_a_folder(cli, made_up, tmp_path):
    runs = [made_up(tokens) for tokens in BUDGETS]
    for _ in ("new", "there already"):
        assert cli("forecast", *runs, "--out", "plots", "--json").json()["out"] == str(tmp_path / "plots/forecast.html")
