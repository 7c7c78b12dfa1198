"""The code blocks of the README and of docs/."""

import re
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def blocks(page, language):
    """`language` is a pattern."""
    found = re.findall(rf"```(?:{language})\n(.*?)```", PAGES[page].read_text(), re.DOTALL)
    return [textwrap.dedent(each) for each in found]


def block(page, holding):
    [found] = [each for each in blocks(page, r"\w+") if holding in each]
    return found
