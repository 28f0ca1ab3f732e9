"""What scores a policy's replies: the bundled check, a reward run, or a Python function."""

import inspect
import math
import runpy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, SupportsFloat

from domainlm import files
from domainlm.adaptation import grounded
from domainlm.adaptation.dialogues import Dialogue
from domainlm.artifacts import read_manifest
from domainlm.errors import InputError, first_line, suggest
from domainlm.models.hardware import Hardware
from domainlm.models.loading import context_length, load_base, load_skeleton, load_tokenizer
from domainlm.models.sources import ModelSource, resolve
from domainlm.train.adapters import add_adapter
from domainlm.train.conversations import open_talk
from domainlm.train.learner import Fit, Learner
from domainlm.train.memory import Footprint
from domainlm.train.packing import Piece, cut
from domainlm.train.settings import LoraSettings
from domainlm.verification.verifying import Verifier

Judge = Callable[[Sequence[Dialogue], Sequence[str]], Sequence[float]]

VERIFIER_BYTES = 600_000_000  # The entailment model, in float32.


class Reward(Protocol):
    def fingerprint(self) -> str: ...

    def memory(self, hardware: Hardware) -> int: ...

    def load(self, hardware: Hardware, micro_batch_tokens: int) -> Judge: ...


def find_reward(name: str, trust_remote_code: bool) -> Reward:
    """Check what `policy.reward` names, without loading any weights."""
    if name == "verify":
        return _Grounded()
    path, _, function = name.rpartition(":")
    if path.endswith(".py"):
        return _Function(Path(path), _find_function(Path(path), function))
    manifest = read_manifest(Path(name))
    if not manifest or manifest["settings"].get("objective") != "reward":
        raise InputError(f"policy.reward: {name} is not a reward run. Give one, or FILE.py:FUNCTION, or 'verify'.")
    return _Run(resolve(name, trust_remote_code), LoraSettings(**manifest["settings"]["lora"]))


class _Grounded:
    def fingerprint(self) -> str:
        return "verify"

    def memory(self, hardware: Hardware) -> int:
        return VERIFIER_BYTES

    def load(self, hardware: Hardware, micro_batch_tokens: int) -> Judge:
        verifier = Verifier()
        return lambda rows, replies: grounded.rewards([grounded.Case.of(row.fields) for row in rows], replies, verifier)


@dataclass(frozen=True)
class _Function:
    path: Path
    function: Callable[[str, dict[str, Any]], object]

    def fingerprint(self) -> str:
        return f"{files.fingerprint_file(self.path)}:{getattr(self.function, '__name__', '')}"

    def memory(self, hardware: Hardware) -> int:
        return 0

    def load(self, hardware: Hardware, micro_batch_tokens: int) -> Judge:
        return lambda rows, replies: list(map(self._call, rows, replies))

    def _call(self, row: Dialogue, reply: str) -> float:
        value = self.function(reply, row.fields)
        if not (isinstance(value, SupportsFloat) and math.isfinite(value)):
            raise InputError(f"{self.path}: the reward for {row.place} is {value!r:.60}. Return a finite number.")
        return float(value)


def _find_function(path: Path, name: str) -> Callable[..., object]:
    if not path.is_file():
        raise InputError(f"policy.reward: {path}: no such file. Check the path.")
    try:
        functions = {key: value for key, value in runpy.run_path(str(path)).items() if callable(value)}
    except (SyntaxError, ImportError) as error:
        raise InputError(f"{path}: it does not run ({first_line(error)}). Correct it.") from None
    if name not in functions:
        raise InputError(f"{path}: it has no function '{name}'. {suggest(name, functions)}")
    try:
        inspect.signature(functions[name]).bind("reply", {})
    except TypeError:
        raise InputError(f"{path}: '{name}' must take two arguments: the reply, and its row of data.") from None
    return functions[name]  # type: ignore[no-any-return]


@dataclass(frozen=True)
class _Run:
    source: ModelSource
    lora: LoraSettings

    def fingerprint(self) -> str:
        return self.source.fingerprint()

    def memory(self, hardware: Hardware) -> int:
        footprint = Footprint(load_skeleton(self.source), self.lora, self.source.four_bit, 1, hardware, 0)
        return round(footprint.weights()) + 4 * footprint.adapter_parameters()

    def load(self, hardware: Hardware, micro_batch_tokens: int) -> Judge:
        base = load_base(self.source, hardware, self.source.four_bit)
        model = add_adapter(base, self.source, self.lora, seed=0, with_head=True)
        learner, context = Learner(model, None, Fit(micro_batch_tokens, False)), context_length(base.config)
        talk = open_talk(self.source, base.config, load_tokenizer(self.source), None)

        def as_piece(row: Dialogue, reply: str) -> Piece:
            whole = talk.reply(row.messages, reply.strip())
            # Its context may be shorter than the policy's.
            return (
                whole if not context or len(whole) <= context else cut(whole.tokens, len(whole) - context, len(whole))
            )

        return lambda rows, replies: list(map(float, learner.read(list(map(as_piece, rows, replies)), learner.scores)))
