"""A model that runs in this process."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from safetensors import SafetensorError
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from domainlm.errors import InputError, first_line
from domainlm.models import cached_attention
from domainlm.models.batched_engine import BatchedEngine
from domainlm.models.chat import ChatFormat, TooLong
from domainlm.models.hardware import choose_hardware
from domainlm.models.loading import context_length, load_base, load_config, load_tokenizer
from domainlm.models.options import ModelOptions
from domainlm.models.ordering import in_order
from domainlm.models.plain_engine import PlainEngine, Scored
from domainlm.models.prefix_tree import shared_length
from domainlm.models.sampling import Draft
from domainlm.models.sources import ModelSource, resolve_writer
from domainlm.types import Options, Reply, Request, Scores

# The rest is for activations, padding, and the copies that a growing cohort makes.
STATE_SHARE_OF_MEMORY = 0.25
TOKENS_PER_TREE = 2_000_000


def load_format(source: ModelSource) -> ChatFormat:
    return ChatFormat(load_tokenizer(source), context_length(load_config(source)))


def end_tokens(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> list[int]:
    """The tokens that end a reply, with the tokenizer's own first."""
    ends = model.generation_config.eos_token_id
    named = [tokenizer.eos_token_id, *(ends if isinstance(ends, list) else [ends])]
    return [token for token in dict.fromkeys(named) if token is not None]


class LocalModel:
    can_score = True

    def __init__(self, name: str, options: ModelOptions) -> None:
        self.name, self.source = name, resolve_writer(name, options.trust_remote_code)
        self.hardware = choose_hardware(options.device, options.precision)
        self.four_bit = self.source.four_bit if options.four_bit is None else options.four_bit
        self.chat = load_format(self.source)
        model = with_adapter(load_base(self.source, self.hardware, self.four_bit), self.source)
        self._end_tokens = set(end_tokens(model, self.chat.tokenizer))
        self.engine: BatchedEngine | PlainEngine
        if cached_attention.supports(model):
            free = max(0, self.hardware.usable_memory() - model.get_memory_footprint())
            self.engine = BatchedEngine(model, int(STATE_SHARE_OF_MEMORY * free))
        else:
            self.engine = PlainEngine(model)

    def fingerprint(self) -> str:
        return self.source.fingerprint_as_loaded(self.chat.tokenizer.chat_template, self.hardware.dtype, self.four_bit)

    def generate(
        self, requests: Sequence[Request], finished: Callable[[int, Reply], object] | None = None
    ) -> list[Reply]:
        return in_order(self._replies(requests), finished)

    def draft(self, requests: Sequence[Request]) -> tuple[dict[Draft, int], dict[int, Reply]]:
        """The engine's drafts, each with its request's index; and the replies to prompts that leave no room for one."""
        indices, refused = {}, {}
        for index, request in enumerate(requests):
            try:
                indices[Draft(request, self.chat, self._end_tokens)] = index
            except TooLong as error:
                refused[index] = Reply(finish="context", error=str(error))
        return indices, refused

    def stream(self, request: Request) -> Iterator[Reply]:
        indices, refused = self.draft([request])
        yield from refused.values()
        for draft in self.engine.generate(list(indices)):
            yield draft.pieces[-1]

    def score(
        self, requests: Sequence[Options], finished: Callable[[int, Scores], object] | None = None
    ) -> list[Scores]:
        return in_order(self._scores(requests), finished)

    def _replies(self, requests: Sequence[Request]) -> Iterator[tuple[int, Reply]]:
        indices, refused = self.draft(requests)
        yield from refused.items()
        for draft in self.engine.generate(list(indices)):
            if draft.done:
                yield indices.pop(draft), Reply.join(draft.pieces)

    def _scores(self, requests: Sequence[Options]) -> Iterator[tuple[int, Scores]]:
        waiting: dict[int, list[Scored]] = {}
        tokens = 0
        for index, options in enumerate(requests):
            try:
                waiting[index] = self._sequences(options)
                tokens += sum(len(sequence.tokens) for sequence in waiting[index])
            except TooLong as error:
                yield index, Scores(error=str(error))
            if tokens >= TOKENS_PER_TREE or index == len(requests) - 1:
                yield from self._score_together(waiting)
                waiting, tokens = {}, 0

    def _sequences(self, options: Options) -> list[Scored]:
        if not options.continuations or not all(options.continuations):
            raise InputError("There is nothing to score. Give one or more continuations, none of them empty.")
        context, *wholes = self.chat.encode(options.prompt, ["", *options.continuations])
        # The prompt's last token may merge with a continuation. Then all are scored from before that token.
        start = min(min(shared_length(context, whole), len(whole) - 1) for whole in wholes)
        if start == 0:
            # With nothing before it, a text is scored as the start of a document.
            return [Scored([self.chat.tokenizer.eos_token_id, *whole], 1) for whole in wholes]
        return [Scored(whole, start) for whole in wholes]

    def _score_together(self, requests: dict[int, list[Scored]]) -> Iterator[tuple[int, Scores]]:
        owners = [index for index, sequences in requests.items() for _ in sequences]
        found: dict[int, dict[int, float]] = defaultdict(dict)
        for n, score in self.engine.score([sequence for sequences in requests.values() for sequence in sequences]):
            scores = found[owners[n]]
            scores[n] = score
            if len(scores) == len(requests[owners[n]]):
                yield owners[n], Scores([score for _, score in sorted(scores.items())])


def with_adapter(model: PreTrainedModel, source: ModelSource) -> PreTrainedModel:
    """The adapter stays beside the weights: merged into 4-bit or bfloat16 ones, much of it would be rounded away."""
    if source.adapter is None:
        return model
    from peft import PeftModel

    try:
        with warnings.catch_warnings():
            # peft only warns of missing weights, and the base model would then pass for the adapted one.
            warnings.filterwarnings("error", "(?s).*missing adapter keys")
            warnings.filterwarnings("ignore", "fan_in_fan_out is set")  # peft goes by the layer in any case.
            adapted: Any = PeftModel.from_pretrained(model, source.adapter)
    except UserWarning:
        raise InputError(
            f"{source.adapter}: lacks weights for some layers of {source.base}. Get a whole copy."
        ) from None
    except (RuntimeError, ValueError, SafetensorError) as error:
        raise InputError(f"{source.adapter}: does not load onto {source.base} ({first_line(error)}).") from error
    if adapted.active_peft_config.is_prompt_learning:
        raise InputError(f"{source.adapter}: a learned prompt is not supported. Use a LoRA adapter.")
    return adapted.get_base_model().eval()
