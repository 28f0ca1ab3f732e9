"""The CPU's own products and attention against torch in float64, on seeded random shapes.

They check no bounds, so shapes that do not fill their blocks matter most.
"""

import random

import numpy as np
import pytest
import torch
from torch.nn.functional import scaled_dot_product_attention

from domainlm.train.fast import attention
from domainlm.train.fast.kernels import cpu, flash, tiles
from domainlm.train.packing import Piece, collate

ROUNDING = 2**-8  # The most that rounding to bfloat16 moves a value, as a share of it.
native = pytest.mark.skipif(not tiles.IS_NATIVE, reason="this CPU has no bfloat16 dot product")


@pytest.fixture(params=range(25))
def chance(request, monkeypatch):
    torch.manual_seed(request.param)
    generator = random.Random(request.param)
    threads = generator.choice([1, 2, 3, 16])  # It decides how the work is divided, whatever the threads that do it.
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
    return generator


def sides(chance, count):
    """Mostly whole tiles, and now and then a side that must be left to torch."""
    return [chance.randint(1, 14) * 16 - (chance.random() < 0.1) * chance.choice([1, 8]) for _ in range(count)]


def normal(*shape):
    return torch.randn(shape).bfloat16()


def assert_near(actual, expected, error):
    """Row by row, so that one wrong tile cannot hide among many right ones."""
    assert actual.shape == expected.shape
    lengths = expected.norm(dim=-1)
    assert ((actual - expected).norm(dim=-1) <= error * lengths.clamp(min=lengths.mean())).all()


def test_a_linear_layer_with_any_rank_and_bias(chance):
    (tokens, inputs, outputs), rank = sides(chance, 3), chance.choice([0, 2, 5, 8, 16, 64])
    x, weight, low, b = normal(tokens, inputs), normal(outputs, inputs), normal(tokens, rank), normal(outputs, rank)
    bias = chance.choice([None, normal(outputs) * 10])
    expected = x.double() @ weight.double().T + low.double() @ b.double().T + (0 if bias is None else bias)
    assert_near(cpu.linear(x, weight, bias, low, b), expected, ROUNDING)


def test_the_products_with_a_lora_factor(chance):
    (tokens, width), rank = sides(chance, 2), chance.choice([8, 16, 32, 48])
    x, low, a = normal(tokens, width), normal(tokens, rank), normal(rank, width)
    assert_near(cpu.thin_product(x, a.T), x.double() @ a.double().T, ROUNDING)
    assert_near(cpu.thin_product(low, a), low.double() @ a.double(), ROUNDING)
    assert_near(cpu.sum_over_tokens(low, x), low.double().T @ x.double(), ROUNDING)


def test_a_gradient_keeps_its_precision_at_any_scale(chance):
    tokens, inputs, outputs = sides(chance, 3)
    scales = 10 ** torch.empty(tokens, 1).uniform_(-12, 3)
    dx, dy = ((normal(tokens, width) * scales).bfloat16() for width in (inputs, outputs))
    weight = normal(outputs, inputs)
    dy[0], weight[0], weight[:, 0] = 0, 0, 0  # A token with no loss, and a pruned weight.
    expected = dx.double() + dy.double() @ weight.double()
    cpu.add_gradient_(dx, dy, weight)
    assert_near(dx / scales, expected / scales, 0.025)


@native
def test_flash_attention_sees_its_own_document_and_window_alone(chance):
    tokens, width = chance.choice([16, 48, 64, 160, 384]), chance.choice([16, 64, 80])
    key_heads, sharing, window = chance.randint(1, 3), chance.randint(1, 3), chance.choice([None, None, 1, 7, 64, 100])
    starts = sorted(chance.sample(range(1, tokens), chance.choice([0, 1, 5])))
    pieces = [Piece(ids, before=0) for ids in np.split(np.zeros(tokens, np.uint32), starts)]
    layout = attention.Layout(collate(pieces, None, torch.device("cpu")))
    inputs = [normal(heads, tokens, width).requires_grad_() for heads in (key_heads * sharing, key_heads, key_heads)]
    scale, d_out = 1.5 / width**0.5, normal(tokens, key_heads * sharing, width)

    index = torch.arange(tokens)
    document, back = torch.bucketize(index, torch.tensor(starts), right=True), index[:, None] - index
    mask = (document[:, None] == document) & (back >= 0) & (back < (window or tokens))
    exact = [x.detach().double().requires_grad_() for x in inputs]
    expected = scaled_dot_product_attention(*exact, mask, scale=scale, enable_gqa=True).transpose(0, 1)
    expected.backward(d_out.double())

    actual = attention.attend(*inputs, layout, scale, window)
    assert isinstance(actual.grad_fn, flash.Attention._backward_cls)
    actual.backward(d_out)
    assert_near(actual, expected, 2 * ROUNDING)
    # Together, as a query that sees one key has no gradient to measure an error against.
    assert_near(torch.cat([x.grad for x in inputs]), torch.cat([x.grad for x in exact]), 8 * ROUNDING)


@native
def test_flash_attention_bears_scores_that_would_overflow():
    torch.manual_seed(0)
    query, key, value = (normal(1, 64, 16) * size for size in (300, 300, 1))
    out = flash.Attention.apply(query.requires_grad_(), key, value, torch.zeros(64, dtype=torch.int32), 1.0)
    expected = scaled_dot_product_attention(query.double(), key.double(), value.double(), is_causal=True, scale=1.0)
    assert_near(out, expected.transpose(0, 1), 2 * ROUNDING)
    assert torch.autograd.grad(out.sum(), query)[0].isfinite().all()
