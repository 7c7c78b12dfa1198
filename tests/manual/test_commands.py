"""Every command line of the manual is parsed, and every link followed."""

import re
import shlex

import pytest
import typer

from rayflow.cli.main import app
from tests.support.manual import PAGES, ROOT, blocks

LINES = [
    (page, line)
    for page in PAGES
    for text in blocks(page, "sh|console")
    for line in re.findall(r"(?:^|\$ |\$\(|bin/|\|\| )(?:rayflow|oozie) ([^|&\n]+)", text, re.MULTILINE)
]


@pytest.mark.parametrize(("page", "line"), LINES)
def test_a_line_names_a_command_its_flags_and_examples_that_exist(page, line):
    command, words = typer.main.get_command(app), shlex.split(line, comments=True)
    while hasattr(command, "commands") and (words or not command.invoke_without_command):
        command = command.commands[words.pop(0)]
    command.make_context("rayflow", list(words))
    assert all((ROOT / word.partition(":")[0]).exists() for word in words if word.startswith("examples/"))


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_to_a_file_and_a_heading(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", PAGES[page].read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = PAGES[page].parent / (path or page)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
