"""Whatever a row or a recipe holds, it is read or refused in words."""

import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from domainlm.adaptation import dialogues
from domainlm.adaptation.recipe import Recipe, load_recipe
from domainlm.errors import InputError
from domainlm.readers.results import Refusal
from domainlm.settings import _keys

NAMES = "prompt completion chosen rejected messages history system input question passages answer answerable"
scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=6)
turns = st.fixed_dictionaries(
    {"role": st.sampled_from(["user", "assistant", "system", "tool"]), "content": st.just("Yes.") | scalars}
)
values = st.just("Why?") | scalars | turns | st.lists(turns, max_size=4) | st.lists(st.lists(scalars, max_size=2))


@pytest.mark.parametrize(
    ("read", "names", "replies"),
    [
        (dialogues.instruction, ["prompt", "completion"], 1),
        (dialogues.pair, ["prompt", "chosen", "rejected"], 2),
        (dialogues.prompt, ["prompt"], 0),
        (dialogues.question, ["question", "passages"], 0),
    ],
    ids=["instruction", "pair", "prompt", "question"],
)
@settings(max_examples=150)
@given(changes=st.dictionaries(st.sampled_from(NAMES.split()), values | values.map(json.dumps), max_size=3))
def test_any_row_is_a_dialogue_that_ends_with_the_user_or_is_refused(read, names, replies, changes):
    with suppress(Refusal):
        found = read({name: f"The {name}." for name in names} | changes)
        assert found.messages[-1].role == "user"
        assert len(set(found.replies)) == replies
        assert all(text.strip() for text in [*found.replies, *(message.content for message in found.messages)])


@settings(max_examples=300)
@given(st.sampled_from(_keys(Recipe)), scalars | st.lists(scalars, max_size=2) | st.dictionaries(st.text(), scalars))
def test_any_value_for_any_key_is_a_recipe_that_its_manifest_gives_back_or_is_refused(key, value):
    with suppress(InputError):
        recipe = load_recipe("recipes/instruct.yaml", {key: value})
        assert Recipe.model_validate(json.loads(json.dumps(recipe.model_dump()))) == recipe
