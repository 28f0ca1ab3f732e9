"""What the docs tell users to type, import or follow exists."""

import ast
import re
import shlex
from pathlib import Path

import pytest
from typer.main import get_command

from domainlm.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("[ect]*/README.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
COMMANDS = get_command(app).commands

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def typed(text):
    """The arguments of each `domainlm` line in a block, and in a sentence unless it only names a command."""
    blocks = "".join(code for _, code in FENCE.findall(text)).replace("\\\n", "")
    lines = re.findall(r"(?:^[$ ]*|-m |runs: )domainlm (.+)", blocks, re.MULTILINE)
    lines += re.findall(r"`domainlm (\w+ [^`]+)`", FENCE.sub("", text))
    return [shlex.split(line, comments=True) for line in lines]


def parse(name, *arguments):
    COMMANDS[name].make_context(name, list(arguments))


def anchors(page):
    headings = re.findall(r"^#+ (.+)", FENCE.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_the_commands_parse(page):
    for arguments in typed(page.read_text()):
        parse(*arguments)


def test_every_command_is_shown_somewhere():
    assert {name for page in PAGES for name, *_ in typed(page.read_text())} == set(COMMANDS)


@each_page
def test_the_python_parses_and_its_imports_from_the_package_exist(page):
    for code in (code for language, code in FENCE.findall(page.read_text()) if language == "python"):
        for statement in map(ast.unparse, ast.parse(code).body):
            if statement.startswith("from domainlm"):
                exec(statement, {})


@each_page
def test_the_links_and_scripts_lead_somewhere(page):
    text = page.read_text()
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", FENCE.sub("", text)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
    for script in re.findall(r"\b(?:benchmarks|examples)/\w+\.py", text):
        assert (ROOT / script).exists(), script
