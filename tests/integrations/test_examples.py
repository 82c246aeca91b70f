"""Each example trains briefly, and has its policy scored in the arena."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPTS = sorted((Path(__file__).parents[2] / "examples").glob("*.py"))
EXAMPLES = [script for script in SCRIPTS if script.stem != "minari_dataset"]  # it trains nothing


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_the_example_plays_legally_and_reports_a_result(example, tmp_path):
    command = [sys.executable, example, "--quick"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    assert "forfeits" not in done.stdout + done.stderr
    assert re.search(r"Won [\d.]+% \[.+\] of 20 matches against random\n$", done.stdout)
