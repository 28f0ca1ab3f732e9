"""The memory that a run will need, worked out from the model's shapes alone, and how to make it fit."""

import ctypes
import platform
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from torch import nn
from transformers import PreTrainedModel

from domainlm.models.hardware import Hardware
from domainlm.train import fast
from domainlm.train.adapters import linear_layers, target_layers
from domainlm.train.fast.attention import BLOCK
from domainlm.train.fast.loss import TILE
from domainlm.train.learner import Fit
from domainlm.train.settings import LoraSettings
from domainlm.train.sharding import layers_of

# Past this many tokens a micro-batch takes more memory and goes no faster.
USEFUL_MICRO_BATCH = {"cpu": 1024, "cuda": 16_384}
# NF4 and its scale for every 64 weights, which is a float32 on a CPU and a byte on a GPU.
BYTES_PER_4BIT_WEIGHT = {"cpu": 0.5 + 4 / 64, "cuda": 0.5 + 1.1 / 64}
# Bytes kept for the backward pass, for each input and output of a linear layer. peft's copies are float32 anyway.
KEPT_ON_PLAIN_PATH = 4
# Freed blocks that the allocator cannot use again. A GPU's peak does not count them.
FRAGMENTATION = {"cpu": 1.1, "cuda": 1.0}
# Library code, kernels and their workspaces, which reading the data and the first step bring in. A toy needs fewer.
LEAST_RUNTIME_BYTES, RUNTIME_BYTES = 80_000_000, 280_000_000
NUMBA_BYTES = 190_000_000  # Between a run that finds its kernels compiled, and the first.
# Of a sharded base: the layer in use, the buffer that it arrived in, and the next on its way.
GATHERED_LAYERS = 3


@dataclass(frozen=True)
class Footprint:
    skeleton: PreTrainedModel
    lora: LoraSettings
    four_bit: bool
    row_length: int
    hardware: Hardware
    already_held: int
    """What the process takes before it loads any weights."""
    shards: int = 1
    """How many devices the base's layers are split over."""
    rows: int = 1
    """How many sequences must share a micro-batch."""

    def peak(self, fit: Fit) -> int:
        return round(self.fixed + FRAGMENTATION[self.hardware.device.type] * self._activations(fit))

    def choose(self, tokens_per_step: int, limit: int) -> Fit | None:
        """The fastest way to stay within `limit`, if there is one."""
        least = self.rows * self.row_length
        most = min(tokens_per_step, max(USEFUL_MICRO_BATCH[self.hardware.device.type], least))
        sizes = [*range(most, least, -self.row_length), least]
        options = (False, True) if self.skeleton.supports_gradient_checkpointing else (False,)
        fits = (Fit(tokens, checkpointing, self.shards > 1) for checkpointing in options for tokens in sizes)
        return next((fit for fit in fits if self.peak(fit) <= limit), None)

    def least(self) -> int:
        return self.peak(Fit(self.rows * self.row_length, self.skeleton.supports_gradient_checkpointing))

    def adapter_parameters(self) -> int:
        return self.lora.rank * _widths(target_layers(self.skeleton, self.lora).values())

    @cached_property
    def fixed(self) -> float:
        """All but the activations."""
        weights = self.weights()
        runtime = min(RUNTIME_BYTES, LEAST_RUNTIME_BYTES + 2 * weights)
        if not self.hardware.is_gpu and fast.supports(self.skeleton.config):
            runtime += NUMBA_BYTES
        # The adapter, its gradient and Adam's two averages are float32. A step also holds it in bfloat16.
        return self.already_held + runtime + weights + 18 * self.adapter_parameters()

    def weights(self) -> float:
        size = self.hardware.dtype.itemsize
        full = size * self.skeleton.num_parameters()
        if self.shards > 1:
            layers = [size * sum(p.numel() for p in layer.parameters()) for layer in layers_of(self.skeleton)]
            return float(full - sum(layers) * (1 - 1 / self.shards) + GATHERED_LAYERS * max(layers))
        if not self.four_bit:
            return float(full)
        linear = [layer.get_parameter("weight").numel() for layer in linear_layers(self.skeleton).values()]
        saved = sum(linear) * (size - BYTES_PER_4BIT_WEIGHT[self.hardware.device.type])
        return float(full - saved + size * max(linear))  # One layer at a time is expanded.

    def _activations(self, fit: Fit) -> float:
        size, device, tokens = self.hardware.dtype.itemsize, self.hardware.device.type, fit.micro_batch_tokens
        config = self.skeleton.config.get_text_config()
        vocabulary, width = self.skeleton.get_input_embeddings().weight.shape
        depth, heads = getattr(config, "num_hidden_layers", 1), getattr(config, "num_attention_heads", 0)
        widths = _widths(linear_layers(self.skeleton).values())
        if fast.supports(self.skeleton.config):
            layers = tokens * widths * size * fast.ARCHITECTURES[config.model_type]
            attention = 4 * size * heads * min(BLOCK[device], tokens) * self.row_length
            loss = (4 + size) * min(TILE[device], tokens * vocabulary) + 16 * tokens * width
            passing = max(attention, loss)
        else:
            # Routed experts keep their weights as 3-dimensional parameters, and a token meets only some of them.
            experts = sum(sum(p.shape[1:]) for p in self.skeleton.parameters() if p.ndim == 3)
            met = experts * (getattr(config, "num_experts_per_tok", None) or 1)
            layers = tokens * (widths * KEPT_ON_PLAIN_PATH + met * size)
            if not getattr(self.skeleton, "_supports_sdpa", False):
                layers += (size + 4) * depth * heads * tokens * self.row_length
            passing = vocabulary * (4 * tokens + 8 * self.row_length)
        if fit.activation_checkpointing:
            layers = 2 * layers / depth + depth * tokens * width * size
        return float(layers + passing)


def _widths(layers: Iterable[nn.Module]) -> int:
    return sum(sum(layer.get_parameter("weight").shape) for layer in layers)


def tune_allocator(sharded: bool) -> None:
    """Have glibc keep what a step frees. Otherwise each step takes its memory from the kernel again, page by page.

    The gathered layers of a sharded base must go back, though: kept, they splinter the heap until nothing is saved.
    """
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3  # M_TRIM_THRESHOLD and M_MMAP_THRESHOLD in <malloc.h>
        ctypes.CDLL(None).mallopt(trim_threshold, 2**31 - 1)
        ctypes.CDLL(None).mallopt(mmap_threshold, 2**20 if sharded else 2**25)


def release_freed_memory() -> None:
    """For after the first step. The kernels that it compiles lie all over the heap, between gaps too small to reuse."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
