"""The pages of the docs, and the code blocks on them."""

import re
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def read(path):
    return path.read_text(encoding="utf-8")


def blocks(page, languages):
    """Each fenced block's first line number and text."""
    text = read(page)
    for block in re.finditer(r"^( *)```(\w*)[^\n]*\n(.*?)^\1```", text, re.DOTALL | re.MULTILINE):
        if block[2] in languages:
            yield text.count("\n", 0, block.start(3)) + 1, textwrap.dedent(block[3])
