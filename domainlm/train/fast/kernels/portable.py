"""Each kernel in torch, for any device. A name that ends in an underscore writes over its first argument."""

import torch
from torch import Tensor
from torch.nn.functional import silu


def normalise(x: Tensor, gain: Tensor, epsilon: float) -> Tensor:
    """RMS normalisation of [rows, width], worked in float32."""
    return torch.rms_norm(x.float(), gain.shape, gain, epsilon).to(x.dtype)


def normalise_gradient(dy: Tensor, x: Tensor, gain: Tensor, epsilon: float) -> Tensor:
    x, dx = x.float(), dy * gain
    inverse = (x.square().mean(-1, keepdim=True) + epsilon).reciprocal_()
    # The output does not change with the length of x, so the part of the gradient along x comes off.
    along = (dx * x).mean(-1, keepdim=True).mul_(inverse)
    return dx.addcmul_(x, along, value=-1).mul_(inverse.sqrt_()).to(dy.dtype)


def swiglu(gate: Tensor, up: Tensor) -> Tensor:
    return silu(gate).mul_(up)


def swiglu_gradients(dy: Tensor, gate: Tensor, up: Tensor) -> tuple[Tensor, Tensor]:
    return torch.ops.aten.silu_backward(dy * up, gate), silu(gate).mul_(dy)


def rotate(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    """The rotary embedding of [tokens, heads, width]. Its two halves turn by angles that are [tokens, width / 2]."""
    (left, right), cos, sin = x.chunk(2, -1), cos[:, None], sin[:, None]
    return torch.cat([(left * cos).addcmul_(right, sin, value=-1), (right * cos).addcmul_(left, sin)], -1)


def softmax_(scores: Tensor, first: Tensor, last: Tensor) -> None:
    """Of [key heads, queries × heads to a key, keys], where each query sees its `first` to its `last` key."""
    key = torch.arange(scores.shape[-1], device=scores.device)
    hidden = (key < first[:, None]) | (key > last[:, None])
    scores.unflatten(1, (len(first), -1)).masked_fill_(hidden[:, None], -torch.inf)
    scores.copy_(scores.softmax(-1))


def exponentiate_(logits: Tensor, skipped: Tensor, floor: Tensor) -> tuple[Tensor, Tensor]:
    """Turn [rows, words] into exp(logit - top), but each row's `skipped` column, if it lies here, into zero.

    A row's top is its largest logit, or its `floor` if that is larger. Gives the tops and the sums, in float32.
    """
    column = torch.arange(logits.shape[1], device=logits.device)
    values = logits.float().masked_fill_(column == skipped[:, None], -torch.inf)
    top = torch.maximum(floor, values.amax(1))
    logits.copy_(values.sub_(top[:, None]).exp_())
    return top, values.sum(1)


def linear(x: Tensor, weight: Tensor, bias: Tensor | None, low: Tensor, b: Tensor) -> Tensor:
    """x Wᵀ + bias + low Bᵀ. A layer with no adapter has a `low` and a B of rank zero."""
    y = torch.nn.functional.linear(x, weight, bias)
    return y.addmm_(low, b.T) if b.numel() else y


def thin_product(a: Tensor, b: Tensor) -> Tensor:
    """Of [tokens, any] and a LoRA factor."""
    return a @ b


def sum_over_tokens(low: Tensor, x: Tensor) -> Tensor:
    """lowᵀ x in float32, for [tokens, rank] and [tokens, any]."""
    return (low.T @ x).float()


# Only gradients may use these two, as a device is free to approximate them.


def add_gradient_(dx: Tensor, dy: Tensor, weight: Tensor) -> None:
    dx.addmm_(dy, weight)


def add_weighted_rows_(pull: Tensor, weights: Tensor, rows: Tensor, totals: Tensor) -> None:
    """pull + weights @ rows, in float32. A token's weights are not negative, and are part of its `totals`."""
    pull.add_(weights @ rows)
