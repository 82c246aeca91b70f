"""The benchmark command runs and does its arithmetic right. Its timings are not judged here."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def run_benchmarks(*arguments):
    command = [sys.executable, "-m", "benchmarks", *arguments]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=300)


def test_chosen_sections_print_a_ratio_to_their_peer():
    done = run_benchmarks("--quick", "open-spiel", "playouts")
    assert done.returncode == 0, done.stderr
    rows = [line.split("|") for line in done.stdout.splitlines() if line.startswith("| `express")]
    assert [row[4].strip()[-1] for row in rows] == ["×", "×"]


def test_an_unknown_section_is_refused():
    done = run_benchmarks("pgz")
    assert (done.returncode, "no section 'pgz'" in done.stderr) == (2, True)


def test_a_ratio_compares_neighbouring_trials(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    from benchmarks.timing import Rate

    assert Rate([3000, 4500, 9000]).times(Rate([2, 3, 1])) == "1,500×"
