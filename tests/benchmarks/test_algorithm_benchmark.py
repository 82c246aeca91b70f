"""The comparison of algorithms: its search is fair, it resumes, and it takes a user's."""

from pathlib import Path

import pytest

from benchmarks import algorithms, solving
from benchmarks.timing import Effort

pytestmark = pytest.mark.usefixtures("folder")
ALONE = ["--table=express-tiny", "--steps=600", "--out=out", "--beside"]
MINE = """
from dominoes_agents import load_agent

started, stop_at = [], None


def generations(rules, folder, steps, seed, count=2, bot=0, **settings):
    started.append((bot, seed))
    if len(started) == stop_at:
        raise KeyboardInterrupt
    for done in (1, 2):
        yield done * steps, load_agent(["random", "heavy", "random"][bot], rules)


def iterations(learner, collector, alpha=0):
    started.append(alpha)
    while True:
        collector.collect()
        yield {}
"""


@pytest.fixture
def mine(folder, monkeypatch):
    Path("mine.py").write_text(MINE)
    monkeypatch.syspath_prepend(folder)
    return __import__("mine")


def test_the_best_setting_runs_on_other_seeds_and_nothing_is_run_twice(mine, capsys):
    mine.stop_at, command = 5, ["mine:generations,bot=0/1/2", *ALONE]
    with pytest.raises(SystemExit, match="goes on from here"):
        algorithms.main(command)
    algorithms.main(command)
    assert mine.started == [(0, 0), (1, 0), (2, 0), (1, 1), (1, 2), (1, 2), (1, 3)]
    row = next(line for line in capsys.readouterr().out.splitlines() if "mine" in line)
    cells = [cell.strip() for cell in row.split("|")[2:-1]]
    assert cells == ["1.058 ± 0.000", "", "600", "`bot=1`", "0: 1.490, 1: 1.058, 2: 1.490"]
    assert Path("out/express-tiny-600/plot.png").stat().st_size > 10_000


@pytest.mark.parametrize(("changed", "runs"), [("mine", 6), ("parts/late", 6), ("unused", 0)])
def test_results_are_made_again_when_their_source_has_changed(mine, changed, runs):
    Path("parts").mkdir()
    Path("parts/late.py").touch()
    Path("mine.py").write_text(f"{MINE}\ndef later():\n    from parts import late\n")
    command = ["mine:generations,bot=0/1/2", *ALONE]
    algorithms.main(command)
    mine.started.clear()
    with Path(f"{changed}.py").open("a") as source:
        source.write("\nrate = 2\n")
    algorithms.main(command)
    assert len(mine.started) == runs


def test_an_algorithm_is_trained_with_each_value_of_its_own_option(mine, capsys):
    algorithms.main(["mine:iterations,alpha=1/2/3", *ALONE])
    assert mine.started == [1, 2, 3, 1, 1, 1]  # it learns nothing, so the first is as good as any
    assert "| equilibrium " in capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("mine:iterations,alpha=1/2", "three numbers"),
        ("mine:iterations,beta=1/2/3", "beta is no option"),
        ("mine:iterations,seed=1/2/3", "seed is the same for every algorithm"),
        ("missing:iterations", "missing"),
    ],
)
def test_a_wrong_name_is_refused_before_any_run(mine, name, message):
    with pytest.raises(SystemExit, match=message):
        algorithms.main([name, *ALONE])
    assert not Path("out").exists()


def test_the_timings_of_solving_run():
    assert solving.equilibria(Effort(quick=True)).rows[0][1:3] == ["6,220", "2.5350"]
    assert solving.against_open_spiel(Effort(quick=True)).rows[0][-1].endswith("×")
