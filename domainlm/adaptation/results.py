"""What a finished run says about itself: its figures, its report and its model card."""

from dataclasses import dataclass, field
from pathlib import Path

from domainlm import files
from domainlm.adaptation.data import SourceUse
from domainlm.adaptation.planning import Job
from domainlm.models.sources import ADAPTER
from domainlm.report import render
from domainlm.report.charts import line_chart, thin
from domainlm.train.checkpoints import Step

REPORT = "report.html"
TITLES = {
    "pretrain": "continued pretraining",
    "instruct": "instruction tuning",
    "prefer": "direct preference optimisation",
    "reward": "reward modelling",
    "policy": "policy optimisation",
}
MEASURES = {
    "loss": "Loss",
    "accuracy": "Pairs ranked rightly",
    "length_balanced_accuracy": "The same, balanced for length",
    "reward": "Reward",
    "kl": "KL from the start, nats a reply",
    "ended": "Replies that end by themselves",
}


@dataclass(frozen=True)
class Sample:
    prompt: str
    base: str
    adapted: str


@dataclass(frozen=True)
class Run:
    out: str
    steps: int
    tokens: int
    tokens_per_second: float
    peak_memory_bytes: int
    bits_per_byte: dict[str, dict[str, float]]
    """For `domain` and `general` held-out text, of the `base` and the `adapted` model. Lower is better."""
    best_step: int
    """The step whose adapter was kept."""
    loss_curve: list[tuple[int, float]]
    """Training loss by step, averaged down to a few hundred points."""
    held_out_curve: list[tuple[int, float]]
    """Loss on held-out data at each check, from step 0."""
    samples: list[Sample]
    sources: list[SourceUse]
    objective: str = "pretrain"
    held_out_examples: int = 0
    measures: dict[str, dict[str, float]] = field(default_factory=dict)
    """A later stage's own figures on held-out examples, each for the `base` and the `adapted` model."""

    def named_measures(self) -> list[tuple[str, str, str]]:
        return [(MEASURES[key], f"{m['base']:.3f}", f"{m['adapted']:.3f}") for key, m in self.measures.items()]

    def change(self, kind: str) -> float:
        """The relative change in bits per byte: a gain is negative."""
        return self.bits_per_byte[kind]["adapted"] / self.bits_per_byte[kind]["base"] - 1


def loss_curve(steps: list[Step]) -> list[tuple[int, float]]:
    """A last step of a few left-over tokens is left out: its loss is noise, and would look like a divergence."""
    if steps[-1].tokens < steps[0].tokens / 4:
        steps = steps[:-1]
    return [(round(step), loss) for step, loss in thin([(step.step, step.loss) for step in steps])]


def held_out_curve(steps: list[Step], at_start: float) -> list[tuple[int, float]]:
    return [(0, at_start), *((step.step, step.held_out_loss) for step in steps if step.held_out_loss is not None)]


def write_reports(run: Run, job: Job) -> None:
    values = {
        "run": run,
        "name": Path(run.out).name,
        "title": TITLES[run.objective],
        "recipe": job.recipe,
        "plan": job.plan,
        "source": job.source,
        "measured": {kind: sum(len(piece.targets) for piece in pieces) for kind, pieces in job.data.held_out.items()},
        "chart": line_chart({"Training": run.loss_curve, "Held out": run.held_out_curve}),
    }
    files.write(Path(run.out, REPORT), render("run.html", **values))
    files.write(Path(run.out, ADAPTER, "README.md"), render("model_card.md", **values))
