"""What an export says about itself."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Export:
    out: str
    format: str
    dtype: str
    four_bit_base: bool
    """Whether the adapter went into the base as QLoRA saw it, and not into the original."""
    bits_per_byte: dict[str, float]
    """On held-out domain text: `base` and `run` as they were trained, and `export`. Empty if it was not measured.

    A QLoRA run also has `run_on_original`, its adapter on the base that was never quantised.
    """
    measured_tokens: int
    gain_kept: float | None
    """The export's gain over `base`, as a share of the run's. None unless the run was measured and had a gain."""
    modelfile: str | None = None

    def figures(self) -> dict[str, float]:
        """`bits_per_byte`, under names for people."""
        note = ", in 4 bits" if "run_on_original" in self.bits_per_byte else ""
        labels = {"base": f"base{note}", "run": f"run{note}", "run_on_original": "run, on the original base"}
        return {labels.get(key, f"export, in {self.dtype}"): bits for key, bits in self.bits_per_byte.items()}
