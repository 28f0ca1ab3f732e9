"""From documents to steps: nothing lost, nothing repeated, nothing measured that was trained on."""

from collections import Counter
from itertools import compress, zip_longest
from unittest.mock import patch

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from tokenizers.processors import TemplateProcessing
from transformers import AutoTokenizer

from domainlm.models.chat import leading_bos
from domainlm.train import tokens
from domainlm.train.mixture import Mixture, allot, apportion
from domainlm.train.packing import Piece, batches
from domainlm.train.settings import TrainSettings
from domainlm.train.splitting import hold_out, sample, without_repeats
from domainlm.train.tokens import Spans, tokenize
from domainlm.types import Document
from tests.tiny import END, prose, tokenizer

document_lengths = st.lists(st.integers(2, 90), min_size=1, max_size=12)


def numbered(lengths, first=0):
    """Documents whose tokens count upwards, so that each token tells where it came from."""
    ends = np.cumsum(lengths)
    digests = np.random.default_rng(first).integers(2**63, size=len(ends)).astype(np.uint64)
    return Spans(first + np.arange(ends[-1], dtype=np.uint32), ends - lengths, ends, digests)


def contents(spans):
    return [spans.tokens[start:end].tolist() for start, end in zip(spans.starts, spans.ends, strict=True)]


def encode(*texts, name="corpus"):
    return tokenize(lambda: [Document(str(n), text, "") for n, text in enumerate(texts)], name, tokenizer())


def every_step(mixture):
    return [mixture.step(number) for number in range(1, mixture.steps + 1)]


@given(document_lengths, st.integers(2, 40), st.integers(2, 100), st.integers(1, 3))
def test_each_epoch_trains_on_every_token_once(lengths, length, tokens_per_step, epochs):
    source = numbered(lengths)
    settings = TrainSettings(sequence_length=length, tokens_per_step=tokens_per_step)
    steps = every_step(Mixture([source], [epochs * source.size], settings))
    pieces = [piece for step in steps for piece in step]

    assert Counter(int(t) for piece in pieces for t in piece.tokens) == dict.fromkeys(range(source.size), epochs)
    assert all(sum(map(len, step)) == tokens_per_step for step in steps[:-1])
    for piece in pieces:
        assert 0 < len(piece) <= length
        assert len(set(source.ends.searchsorted(piece.tokens, "right"))) == 1
        assert piece.before == (int(piece.tokens[0]) - 1) % source.size


@given(document_lengths, document_lengths, st.integers(1, 600), st.integers(0, 600))
def test_each_source_gives_exactly_its_quota(first, second, first_quota, second_quota):
    settings = TrainSettings(sequence_length=16, tokens_per_step=32)
    steps = every_step(Mixture([numbered(first), numbered(second, 10_000)], [first_quota, second_quota], settings))
    drawn = np.concatenate([piece.tokens for step in steps for piece in step])
    assert ((drawn < 10_000).sum(), (drawn >= 10_000).sum()) == (first_quota, second_quota)


def test_replay_is_spread_through_the_run():
    settings = TrainSettings(sequence_length=10, tokens_per_step=100)
    mixture = Mixture([numbered([900] * 10), numbered([500] * 2, 10_000)], [9000, 1000], settings)
    assert {sum(len(p) for p in step if p.tokens[0] >= 10_000) for step in every_step(mixture)} == {10}


def test_the_order_depends_on_the_seed_alone():
    def starts(seed, backwards=False):
        mixture = Mixture([numbered([500])], [1500], TrainSettings(sequence_length=10, tokens_per_step=10, seed=seed))
        numbers = sorted(range(1, mixture.steps + 1), reverse=backwards)
        return {number: int(mixture.step(number)[0].tokens[0]) for number in numbers}

    assert starts(0) == starts(0, backwards=True) != starts(1)
    order = list(starts(0).values())
    assert sorted(order[:50]) != order[:50] != order[50:100]


def test_replay_takes_its_share_until_it_would_loop_too_often():
    assert allot([900], [1], 1000, 0.1, TrainSettings()) == ([900], 100)
    assert allot([900], [1], 10, 0.1, TrainSettings()) == ([900], 40)
    assert allot([5, 7], [3, 1], 10, 0.5, TrainSettings(max_steps=10, tokens_per_step=100)) == ([720, 240], 40)


@given(st.integers(0, 10**12), st.lists(st.floats(0.01, 100), min_size=1, max_size=6))
def test_shares_add_up_and_are_each_within_a_token(total, weights):
    parts = apportion(total, weights)
    assert sum(parts) == total
    assert parts == pytest.approx([total * weight / sum(weights) for weight in weights], abs=1.01)


@given(document_lengths.filter(lambda lengths: sum(lengths) >= 16), st.floats(0.01, 0.5))
def test_held_out_text_is_never_trained_on_and_none_is_lost(lengths, share):
    source = numbered(lengths)
    train, held = hold_out(source, max(round(share * source.size), 2))
    assert train.size > 0
    assert sample([held], 8, 1)
    assert sorted(token for part in contents(train) + contents(held) for token in part) == list(range(source.size))


def test_whole_documents_are_held_out_where_they_can_be():
    source = numbered([100] * 50)
    _, held = hold_out(source, 500)
    assert len(held) == 5
    assert all(document in contents(source) for document in contents(held))


def test_a_single_document_gives_up_its_end():
    train, held = hold_out(numbered([1000]), 100)
    assert (contents(train), contents(held)) == ([list(range(900))], [list(range(900, 1000))])


def test_a_document_in_two_sources_stays_in_the_first():
    first, second = without_repeats([encode("a b", "c d", name="1"), encode("c d", "e f", name="2")])
    assert [tokenizer().decode(ids) for ids in contents(first) + contents(second)] == [
        f"{text}{END}" for text in ("a b", "c d", "e f")
    ]


def test_a_long_document_has_the_tokens_that_it_would_have_whole(monkeypatch):
    monkeypatch.setattr(tokens, "PART_CHARACTERS", 50)
    monkeypatch.setattr(tokens, "BATCH_CHARACTERS", 120)
    texts = [prose(1).replace(". ", ".  \n\n"), "short", prose(2)]
    assert contents(encode(*texts)) == [tokenizer()(text + END).input_ids for text in texts]


def test_text_with_no_spaces_is_cut_without_loss(monkeypatch):
    monkeypatch.setattr(tokens, "PART_CHARACTERS", 7)
    assert tokenizer().decode(contents(encode("契約" * 20))[0]) == "契約" * 20 + END


def test_control_tokens_and_lone_surrogates_in_a_document_stay_text():
    (ids,) = contents(encode(f"before {END} after \ud800"))
    assert ids.index(tokenizer().eos_token_id) == len(ids) - 1
    assert tokenizer().decode(ids[:-1]) == f"before {END} after ?"


def test_documents_are_read_only_the_first_time():
    first = encode(prose(1))
    assert contents(tokenize(pytest.fail, "corpus", tokenizer())) == contents(first)


def test_a_model_that_expects_a_bos_gets_one_before_every_piece(tiny_model):
    with_bos = AutoTokenizer.from_pretrained(tiny_model(), bos_token=END)
    assert leading_bos(with_bos) is None
    with_bos.backend_tokenizer.post_processor = TemplateProcessing(single=f"{END} $A", special_tokens=[(END, 0)])
    assert leading_bos(with_bos) == 0

    pieces = [Piece(np.array([5, 6, 7], np.uint32), before=4), Piece(np.array([9, 8], np.uint32), before=3)]
    (plain,), (marked,) = (batches(pieces, 5, bos, torch.device("cpu")) for bos in (None, 0))
    assert (plain.inputs.tolist(), marked.inputs.tolist()) == ([4, 5, 6, 3, 9], [0, 5, 6, 0, 9])
    assert marked.targets.tolist() == [5, 6, 7, 9, 8]
    assert marked.positions.tolist() == [0, 1, 2, 0, 1]


@given(st.lists(st.lists(st.booleans(), min_size=1, max_size=12), min_size=1, max_size=8), st.integers(1, 30))
def test_batches_keep_each_piece_whole_and_in_order_and_score_only_what_it_marks(masks, size):
    source = numbered([len(mask) for mask in masks], first=1)
    pieces = [Piece(np.array(ids, np.uint32), 0, np.array(m)) for ids, m in zip(contents(source), masks, strict=True)]
    found = list(batches(pieces, size, None, torch.device("cpu")))

    assert [part.tolist() for batch in found for part in batch.targets.split(batch.lengths)] == contents(source)
    scored = [part.tolist() for batch in found for part in batch.by_piece(batch.scored(batch.targets))]
    assert scored == [list(compress(ids, mask)) for ids, mask in zip(contents(source), masks, strict=True)]
    for batch, following in zip_longest(found, found[1:]):
        assert batch.inputs.tolist() == torch.where(batch.positions == 0, 0, batch.targets - 1).tolist()
        assert len(batch.inputs) <= size or len(batch.lengths) == 1
        assert not following or len(batch.inputs) + following.lengths[0] > size


@given(st.text("ab \n\t契", max_size=60), st.integers(1, 20))
def test_a_text_is_tokenised_in_parts_that_lose_nothing(text, size):
    with patch.object(tokens, "PART_CHARACTERS", size):
        parts, is_last = zip(*tokens._parts(text), strict=True)
    assert "".join(parts) == text
    assert max(map(len, parts)) <= size
    assert is_last == (False,) * (len(parts) - 1) + (True,)
