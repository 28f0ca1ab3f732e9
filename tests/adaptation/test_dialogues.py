"""From rows to the tokens that carry loss."""

import copy
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from domainlm import assets
from domainlm.adaptation import dialogues, grounded
from domainlm.adaptation.dialogue_files import open_dialogues
from domainlm.adaptation.planning import prepare
from domainlm.adaptation.recipe import load_recipe
from domainlm.models.chat import ChatFormat
from domainlm.train.conversations import Talk
from domainlm.train.schedule import Schedule, hold_out
from domainlm.train.settings import TrainSettings
from domainlm.types import Message
from domainlm.verification.verifying import Verifier
from tests.tiny import END, prose, tokenizer

USER, REPLY, OTHER = (
    {"role": r, "content": c} for r, c in [("user", "Why?"), ("assistant", "So."), ("assistant", "No.")]
)
TURNS = "{% for m in messages %}[{{ m.role }}]%s{{ m.content }}{{ eos_token }}\n{% endfor %}"


@pytest.mark.parametrize(
    "row",
    [
        {"messages": [USER, REPLY, USER]},
        {"Messages": json.dumps([USER, REPLY])},
        {"messages": [{"role": "user", "content": [{"type": "text", "text": "Why?"}]}, REPLY]},
        {"conversations": [{"from": "human", "value": "Why?"}, {"from": "gpt", "value": "So."}]},
        {"prompt": "Why?", "completion": " So.\n"},
        {"prompt": [USER], "completion": [REPLY]},
        {"prompt": [USER | {"role": " User "}], "completion": json.dumps([REPLY])},
        {"instruction": "Why?", "input": "", "output": "So."},
    ],
)
def test_every_layout_of_an_instruction_reads_alike(row):
    assert dialogues.instruction(row) == dialogues.Dialogue([Message("user", "Why?")], ["So."])


@pytest.mark.parametrize("reply", ['[{"name": "A", "role": "user"}]', "[]", "[1.10]", json.dumps(REPLY)])
def test_a_reply_that_is_other_json_stays_text(reply):
    assert dialogues.instruction({"prompt": "Why?", "completion": reply}).replies == [reply]


@pytest.mark.parametrize(
    "row",
    [
        {"prompt": "Why?", "chosen": "So.", "rejected": "No."},
        {"prompt": [USER], "chosen": [REPLY], "rejected": [OTHER]},
        {"chosen": [USER, REPLY], "rejected": [USER, OTHER]},
        {"prompt": json.dumps([USER]), "chosen": json.dumps([REPLY]), "rejected": json.dumps([OTHER])},
        {"prompt": "Why?", "chosen": [USER, REPLY], "rejected": [USER, OTHER], "messages": [USER, REPLY]},
    ],
)
def test_every_layout_of_a_pair_reads_alike(row):
    assert dialogues.pair(row) == dialogues.Dialogue([Message("user", "Why?")], ["So.", "No."])


@pytest.mark.parametrize(
    ("in_reply", "to_prompt", "learnt"),
    [
        ("", "", ["A. Second"]),
        ("{{ '(think)' if loop.last and m.role == 'assistant' }}", "", ["(think)Second", "(think)A. "]),
        ("", "(think)", ["Second", "A. "]),
    ],
)
def test_loss_falls_on_each_reply_and_its_end_in_the_context_that_it_has_in_use(in_reply, to_prompt, learnt):
    own = copy.deepcopy(tokenizer())
    own.chat_template = TURNS.replace("%s", in_reply) + f"{{{{ '[assistant]{to_prompt}' if add_generation_prompt }}}}"
    chat = ChatFormat(own, None)
    roles = ["system", "user", "assistant", "user", "assistant"]
    messages = list(map(Message, roles, ["Be brief.", f"One {END}", f"A.{END}", "Two", "Second"]))
    found = Talk(chat, 0).every_reply(messages)

    assert [chat.decode(piece.targets) for piece in found] == [text.replace(" ", END) for text in learnt]
    assert sum((piece.targets == 0).sum() for piece in found) == 2
    (prompt,) = chat.encode(messages[:4])
    assert [found[0].before, *found[0].tokens[: len(prompt) - 1]] == prompt


def test_bad_and_long_rows_are_named_and_counted_and_the_rest_are_trained_on_whole(cli, stage):
    recipe = stage("instruct")
    rows = [{"prompt": "Why?"}, {"prompt": "Why?", "completion": prose(0, 400)}, {"messages": [REPLY]}]
    with Path("instruct.jsonl").open("a") as file:
        file.write("".join(json.dumps(row) + "\n" for row in rows) + "{oops\n")
    for _ in ("built", "cached"):
        outcome = cli("finetune", recipe, "--dry-run", "--json")
        assert all(f"instruct.jsonl:{line}" in outcome.err for line in (61, 62, 63, 64))
    (use,) = outcome.json()["sources"]
    assert (use["too_long"], use["malformed"], use["epochs"]) == (1, 3, 1)

    order = prepare(load_recipe(recipe, None)).data.mixture
    pieces = [example.pieces[0] for step in range(order.steps) for example in order.examples(step + 1)]
    assert [tokenizer().decode(piece.targets) for piece in pieces] == [f"Granted.{END}"] * use["documents"]


@pytest.mark.parametrize(
    ("objective", "content", "message"),
    [
        ("instruct", "", "the file is empty"),
        ("instruct", '{"text": "A document."}', "rows.jsonl:1: expected the fields 'prompt' and 'completion'"),
        ("instruct", '{"prompt": "Why?", "completion": "So."}\n' * 9, "too few prompts"),
        ("instruct", json.dumps({"prompt": prose(0, 400), "completion": "So."}), "every example is longer"),
        (
            "prefer",
            '{"prompt": "Why?", "chosen": "So.", "rejected": "So."}',
            "rows.jsonl:1: 'chosen' and 'rejected' are",
        ),
        ("prefer", '{"chosen": "So.", "rejected": "No."}', "rows.jsonl:1: it has no prompt"),
    ],
    ids=range(6),
)
def test_data_that_cannot_be_trained_on_gets_one_line(cli, stage, objective, content, message):
    Path("rows.jsonl").write_text(content)
    assert message in cli("finetune", stage(objective), "--data=rows.jsonl").refusal()


def test_redaction_reaches_every_turn_and_both_replies(stage, tmp_path):
    row = {
        "prompt": "My MRN: 48213377. Write to a@example.org.",
        "chosen": "Found 48213377.",
        "rejected": "b@example.org",
    }
    (tmp_path / "rows.json").write_text(json.dumps([row]))
    (found,) = open_dialogues(load_recipe(stage("prefer"), None, data=tmp_path / "rows.json"))
    assert found.messages == [Message("user", "My MRN: [RECORD_NUMBER]. Write to [EMAIL].")]
    assert found.replies == ["Found [RECORD_NUMBER].", "[EMAIL]"]


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(1, 50)), min_size=1), st.integers(0, 500))
def test_a_prompt_is_never_on_both_sides_of_the_split(rows, tokens):
    digests, sizes = np.array(rows).T
    held = hold_out(digests, sizes, tokens)
    trained = set(np.delete(digests, held))
    assert trained
    assert trained.isdisjoint(digests[held])
    assert len(held) or len(trained) == 1


@given(st.lists(st.integers(1, 50), min_size=1), st.integers(2, 120), st.integers(1, 3), st.integers(1, 30))
def test_an_epoch_has_each_example_once_and_steps_keep_to_their_tokens(lengths, tokens, epochs, steps):
    def schedule(**settings):
        sizes, items = np.array(lengths), np.arange(len(lengths))
        return Schedule(items, sizes, [items], [1], TrainSettings(tokens_per_step=tokens, **settings))

    order = schedule(epochs=epochs)
    taken = [order.examples(step + 1) for step in range(order.steps)]
    assert sorted(item for step in taken for item in step) == sorted([*range(len(lengths))] * epochs)
    assert all(len(step) == 1 or sum(lengths[item] for item in step) <= tokens for step in taken)
    assert schedule(max_steps=steps).steps == steps


@pytest.mark.parametrize(
    ("reply", "if_answerable", "if_not"),
    [
        ("Rent is due on the first day of each month.", 1, 0),
        ("The tenant must give 90 days' notice.", 0, 0),
        ("Rent is due on the tenth day of each month.", -1, -1),
        ("The passages do not say.", 0, 1),
        ("Sorry, the text doesn't state when rent is due", 0, 1),
        ("The passages do not say, but it is usually Friday.", -1, -1),
        ("I don't know. It is due on Friday.", -1, -1),
        ("", -1, -1),
    ],
)
def test_the_bundled_reward_wants_support_or_a_plain_refusal(reply, if_answerable, if_not):
    passages = ["The tenant must give 90 days' notice.", "Rent is due on the first day of each month."]
    row = {"Passages": passages, "question": "When must the tenant pay, and when is rent due?", "answer": "first day"}
    cases = [grounded.Case.of(row), grounded.Case.of(row | {"answerable": "FALSE"})]
    assert grounded.rewards(cases, [reply] * 2, Verifier(None)) == [if_answerable, if_not]


@pytest.mark.parametrize("objective", ["instruct", "prefer", "reward", "policy"])
def test_every_row_of_the_starter_data_is_well_formed(objective):
    found = open_dialogues(load_recipe(assets.bundled("recipes")[objective], None))
    assert found.faults == [[]]
    assert found.counts[0] >= 30
