"""The sections of a recipe that training reads."""

from typing import Annotated, Literal

from pydantic import Field, PositiveFloat, PositiveInt

from domainlm.settings import Location, OneOrMany, Settings


class LoraSettings(Settings):
    rank: int = Field(default=16, ge=1, le=4096)
    alpha: PositiveFloat | None = None
    """Twice the rank by default."""
    target_modules: Annotated[list[str], OneOrMany] = []
    """Every linear layer by default."""


class TrainSettings(Settings):
    sequence_length: int = Field(default=1024, ge=2)
    tokens_per_step: int = Field(default=1024, ge=2, le=2**26)
    learning_rate: PositiveFloat = 2e-4
    epochs: float = Field(default=1.0, gt=0, le=10_000)
    max_steps: int | None = Field(default=None, ge=1, le=10_000_000)
    """Run exactly this many steps, whatever `epochs` says."""
    seed: int = Field(default=0, ge=0, lt=2**32)
    checkpoint_every: PositiveInt | None = None
    """In steps. By default it goes by the clock."""

    @property
    def row_length(self) -> int:
        return min(self.sequence_length, self.tokens_per_step)


class PreferSettings(Settings):
    beta: PositiveFloat = 0.1
    """The greater it is, the closer the model stays to where it began."""
    imitation: float = Field(default=1, ge=0)
    """The weight of the chosen reply's cross-entropy. Without it, both replies of a pair can grow less likely."""


class PolicySettings(Settings):
    reward: Literal["verify"] | Location = Field(default="verify", union_mode="left_to_right")
    """The bundled reward, a reward run, or `FILE.py:FUNCTION`."""
    replies: int = Field(default=4, ge=2, le=256)
    """To each prompt."""
    max_tokens: PositiveInt = 128
    kl_penalty: float = Field(default=0.05, ge=0)
    updates: int = Field(default=2, ge=1, le=16)
    """How many times the optimiser acts on each step's replies."""
