"""What holds for any name, message or batch."""

import copy
from contextlib import suppress
from urllib.parse import urlsplit

import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from domainlm.errors import InputError
from domainlm.models.chat import ChatFormat
from domainlm.models.ordering import by_length
from domainlm.models.prefix_tree import PrefixTree
from domainlm.models.providers import Provider
from domainlm.models.turns import TEMPLATE
from domainlm.types import Message
from tests.tiny import END, tokenizer


def joined(*fragments):
    return st.lists(st.sampled_from(fragments), max_size=6).map("".join)


@settings(max_examples=200)
@given(
    st.sampled_from(["openai:", "openai:m@http://", "other:m"]),
    joined("m", "@", "https://", "localhost", ":80", "[::1]", "/v1", "key:", "?k=1", " ", "#"),
)
def test_a_hosted_name_is_split_without_loss_or_refused_and_its_url_holds_no_secret(start, rest):
    with suppress(InputError):
        found = Provider.parse(start + rest)
        assert f"{found.name}:{found.model}" + (f"@{found.url}" if found.url else "") == start + rest
        if found.url:
            url = urlsplit(found.url)
            assert (found.name, bool(url.hostname), url.username, url.query) == ("openai", True, None, "")


contents = joined(END, END[:5], END[5:], "the", " ", "\n", "é", "{{ eos_token }}")


@given(contents, contents)
def test_whatever_a_conversation_holds_stays_text(question, reply):
    own = copy.deepcopy(tokenizer())
    own.chat_template = TEMPLATE
    chat = ChatFormat(own, None)
    tokens, start = chat.encode_reply([Message("user", question)], reply)
    assert tokens.count(own.eos_token_id) == 1
    assert chat.decode(tokens[:start]) == f"### User:\n{question}\n\n### Assistant:\n"
    assert chat.decode(tokens[start : tokens.index(own.eos_token_id)]) == reply


@given(st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=6), min_size=1, max_size=8))
def test_a_tree_has_each_prefix_once_and_a_node_sees_just_its_own(sequences):
    tree = PrefixTree(sequences, [0] * len(sequences), torch.device("cpu"))
    assert len(tree.tokens) == len({tuple(one[: n + 1]) for one in sequences for n in range(len(one))})
    for sequence, nodes in zip(sequences, tree.tails, strict=True):
        assert [node for node in range(nodes[-1] + 1) if tree.ends[node] > nodes[-1]] == nodes
        assert (tree.tokens[nodes].tolist(), tree.positions[nodes].tolist()) == (sequence, [*range(len(sequence))])


@given(st.dictionaries(st.integers(), st.integers(1, 40)), st.integers(1, 100))
def test_batches_by_length_hold_each_text_once_and_keep_to_their_tokens_when_padded(lengths, tokens):
    batches = list(by_length(lengths, tokens))
    assert sorted(key for batch in batches for key in batch) == sorted(lengths)
    assert all(len(batch) == 1 or len(batch) * max(map(lengths.get, batch)) <= tokens for batch in batches)
