"""What all the commands have in common."""

import re

from typer.main import get_command

from domainlm.cli import app

COMMANDS = get_command(app).commands


def test_the_help_cuts_no_summary_short_and_explains_every_option(cli):
    assert "..." not in cli("--help").out.partition("Commands:")[2]
    assert [(name, one.name) for name, command in COMMANDS.items() for one in command.params if not one.help] == []


def test_the_version_is_shown(cli):
    assert re.fullmatch(r"domainlm \d+\.\d+\.\S+\n", cli("--version").out)


def test_every_model_option_has_the_short_form():
    assert all("-m" in one.opts for command in COMMANDS.values() for one in command.params if "--model" in one.opts)


def test_errors_and_warnings_name_a_path_as_it_was_typed(cli, tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/old.doc").write_text("A format that is not read.")
    (tmp_path / "notes/new.txt").write_text("The lease ends on the last day of June.")
    assert cli("corpus", "notes", "--out", "one").err.startswith("warning: notes/old.doc: ")
    assert cli("corpus", "missing", "--out", "two").refusal().startswith("missing: ")
    assert cli("corpus", tmp_path / "missing", "--out", "two").refusal().startswith(f"{tmp_path}/missing: ")


def test_lists_fit_the_terminal(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "70")
    for command, name in (("prompt", "soap-note"), ("bench", "legalbench")):
        listing = cli(command).out
        assert name in listing.split() and max(map(len, listing.splitlines())) <= 70


def test_a_list_is_no_answer_to_one_who_gave_a_model(cli):
    assert "Name a task" in cli("bench", "--model", "any").refusal()
    assert "Name a strategy" in cli("prompt", "--model", "any").refusal()


def test_a_mistyped_command_gets_a_suggestion(cli):
    assert cli("fintune").refusal().endswith("Did you mean 'finetune'?")
