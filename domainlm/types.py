"""The few types that cross packages."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Protocol


@dataclass(frozen=True, slots=True)
class Document:
    id: str
    """A row's `id` field, or a file's path below its source."""
    text: str
    source: str
    """The file that it came from."""
    metadata: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Message:
    role: Literal["system", "user", "assistant"]
    content: str


Prompt = str | Sequence[Message]
"""Text to continue as it stands, or a conversation. A last message from the assistant is how the reply begins."""


@dataclass(frozen=True, slots=True)
class Request:
    """What to generate. The reply depends on nothing else, such as the other requests in its batch."""

    prompt: Prompt
    max_tokens: int = 256
    temperature: float = 0.0
    top_p: float = 1.0
    stop: tuple[str, ...] = ()
    seed: int = 0
    top_tokens: int = 0
    """How many of each step's most likely tokens to report."""
    prefill: bool = False
    """Whether a hosted model is made to go on from the reply's beginning, and not just shown it. Few can be."""

    def __post_init__(self) -> None:
        for holds, rule in (
            (self.max_tokens >= 1, f"max_tokens must be 1 or more, not {self.max_tokens}"),
            (0 <= self.temperature <= 100, f"temperature must be from 0 to 100, not {self.temperature}"),
            (0 < self.top_p <= 1, f"top_p must be above 0 and at most 1, not {self.top_p}"),
            (0 <= self.top_tokens <= 100, f"top_tokens must be from 0 to 100, not {self.top_tokens}"),
            (all(self.stop), "stop must not be empty"),
        ):
            if not holds:
                raise ValueError(rule)


@dataclass(frozen=True, slots=True)
class Token:
    text: str
    probability: float
    """As the model gave it, before temperature and top-p."""


@dataclass(frozen=True, slots=True)
class Pick:
    """One step of generation: the token that was taken, and the most likely ones."""

    token: Token
    top: tuple[Token, ...]


@dataclass(frozen=True, slots=True)
class Reply:
    """What a model wrote, or one streamed piece of that."""

    text: str = ""
    tokens: int = 0
    finish: Literal["stop", "length", "context", "failed"] | None = None
    """It ended by itself or at a stop string, reached `max_tokens`, ran out of context, or was not served."""
    error: str | None = None
    """Why there is no reply at all."""
    picks: tuple[Pick, ...] = ()
    prompt_tokens: int = 0
    """The prompt's length, if the model tells it. Of a reply's pieces, at least the last has it."""

    @staticmethod
    def join(pieces: Iterable["Reply"]) -> "Reply":
        pieces = list(pieces)
        return replace(
            pieces[-1],
            text="".join(piece.text for piece in pieces),
            tokens=sum(piece.tokens for piece in pieces),
            picks=tuple(pick for piece in pieces for pick in piece.picks),
        )


@dataclass(frozen=True, slots=True)
class Options:
    """Texts that might follow a prompt."""

    prompt: Prompt
    continuations: Sequence[str]


@dataclass(frozen=True, slots=True)
class Scores:
    log_probabilities: Sequence[float] = ()
    """For each continuation, the sum over its tokens."""
    error: str | None = None
    """Set, with no scores, when the prompt and a continuation do not fit the context."""


class Model(Protocol):
    """A language model, local or hosted. A request that fails by itself has an `error`, and its batch goes on."""

    name: str
    can_score: bool

    def generate(
        self, requests: Sequence[Request], finished: Callable[[int, Reply], object] | None = None
    ) -> list[Reply]:
        """The replies, in order. `finished` hears of each, by its index, as soon as it is whole."""

    def stream(self, request: Request) -> Iterator[Reply]:
        """A reply in pieces, of which the last has a `finish`. Closing the iterator stops the work."""

    def score(
        self, requests: Sequence[Options], finished: Callable[[int, Scores], object] | None = None
    ) -> list[Scores]:
        """How likely each continuation is. Raises `InputError` unless the model `can_score`."""

    def fingerprint(self) -> str:
        """Changes when the replies would."""
