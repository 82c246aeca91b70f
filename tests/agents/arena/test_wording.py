"""The tables made of the arena's results, on worked figures."""

from dataclasses import replace

import pytest

from dominoes_agents import Mixture
from dominoes_agents.arena import Result, Run, Standings, run_arena, run_experiment, write_report
from dominoes_agents.arena.overview import overview
from dominoes_agents.arena.report import tabulate_provenance
from dominoes_agents.arena.standings import tell_standings
from dominoes_agents.arena.wording import tabulate_cross_play, tabulate_runs
from dominoes_agents.cli.display import print_blocks
from dominoes_env import ALL_TABLES


def result(agent: str, opponent: str, rate: float, sides: int = 2, **more) -> Result:
    interval = rate - 0.04, rate + 0.04
    plain = Result(agent, opponent, 100, rate, interval, 0, (-1, 1), 1 / sides, 0, None)
    return replace(plain, **more)


def standings(agents: str, *results: Result, table: str = "draw-2", **more) -> Standings:
    plain = Standings(ALL_TABLES[table], list(agents), 0, 100, bool(results), list(results), [])
    return replace(plain, **more)


def grids(*tables: Standings) -> list[list[str]]:
    """Each grid's heading and rows, without the intervals."""
    return [
        [" ".join(grid.figures)]
        + [
            " ".join(filter(None, (getattr(cell, "text", cell) for cell in row)))
            for row in grid.rows
        ]
        for grid in list(overview(tables))[1::2]
    ]


def test_a_lead_in_a_round_robin_is_clear_only_if_the_leader_beat_everyone():
    def round_robin(a_b, a_c, b_c):
        return standings("abc", result("a", "b", a_b), result("a", "c", a_c), result("b", "c", b_c))

    assert grids(round_robin(0.4, 0.5, 0.6), round_robin(0.52, 0.9, 0.6)) == [
        ["a b c", "draw-2 b clear 45.0% ★ 60.0% 45.0%", "draw-2 a unclear ☆ 71.0% 54.0% 25.0%"]
    ]


def test_agents_that_tie_for_the_lead_are_all_named_and_starred():
    met = [result(name, "x", rate) for name, rate in zip("abc", (0.7, 0.5, 0.70004), strict=True)]
    assert grids(standings("abc", *met, against=["x"])) == [
        ["a b c", "draw-2 a, c tied ☆ 70.0% 50.0% ☆ 70.0%"]
    ]


def test_every_grid_has_its_columns_in_the_order_given():
    names = ["random", "counter", "heavy"]
    rated = run_arena(names, "express-2", 40)
    crossed = run_arena(names[::-1], "express-pairs", 4, cross_play=True)
    assert [grid[0] for grid in grids(rated, crossed)] == [" ".join(names)] * 2


def test_copies_share_what_a_lone_agent_loses():
    alone = standings("ab", result("a", "b", 0.4, sides=4), table="draw-4")
    assert grids(alone) == [["a b", "draw-4 a clear ★ 40.0% 20.0%"]]


def test_against_each_opponent_a_lead_is_clear_only_if_the_intervals_are_apart():
    rates = {"ax": 0.7, "bx": 0.8, "ay": 0.3, "by": 0.25}
    met = standings("ab", *(result(*names, rate) for names, rate in rates.items()))
    assert grids(replace(met, against=["x", "y"])) == [
        ["a b", "draw-2 b clear 70.0% ★ 80.0%"],
        ["a b", "draw-2 a unclear ☆ 30.0% 25.0%"],
    ]


def test_one_agent_is_compared_with_its_opponent_even_one_of_its_own_name():
    met = run_arena(["heavy"], ALL_TABLES["express-2"], 20, against=["heavy"])
    [(heading, row)] = grids(met)
    assert heading == "heavy heavy #2"
    assert "unclear" in row or "tied" in row


def test_the_overview_has_the_ratings_where_there_are_some():
    tables = run_experiment(["random", "counter", "heavy"], ["draw-2", "fives-3"], 100)
    _, grid = overview(tables)
    for row, table in zip(grid.rows, tables, strict=True):
        shown = dict(zip(grid.figures, map(str, row[3:]), strict=True))
        elos = {one.agent: one.describe() for one in table.ratings}
        assert shown == elos | {"counter": f"★ {elos['counter']}"}


def test_a_table_without_a_whole_result_has_no_leader_and_says_why(tmp_path, capsys):
    won = result("a", "b", 0.9)
    tables = [
        standings("ab", won, complete=False),
        standings("ab", replace(won, unfinished=60), table="express-2"),
        standings("ab", table="fives-2"),
    ]
    rows = ["draw-2 stopped early 90.0% 10.0%", "express-2 no verdict", "fives-2 not played"]
    assert grids(*tables) == [["a b", *rows]]
    write_report(tables, tmp_path / "r.html")
    assert (tmp_path / "r.html").read_text().count("This table was not played") == 1
    print_blocks(tell_standings(tables))
    assert "fives-2 was not played." in capsys.readouterr().out


def test_cross_play_is_ordered_by_its_row_means():
    rates = {"aa": 0.2, "ab": 0.5, "bb": 0.6}
    teams = [result(one, "x", rate, partner=other) for (one, other), rate in rates.items()]
    matrix = tabulate_cross_play(teams, with_means=True)["x"]
    assert list(matrix.figures) == ["with b", "with a", "mean"]
    assert [list(map(str, row)) for row in matrix.rows] == [
        ["b", "60.0% [56.0, 64.0]", "50.0% [46.0, 54.0]", "55.0%"],
        ["a", "50.0% [46.0, 54.0]", "20.0% [16.0, 24.0]", "35.0%"],
    ]
    _, own, partner, mean = tabulate_cross_play(teams[:2], with_means=True)["x"].rows[0]
    assert (own.text, partner.text, mean) == ("not played", "50.0%", "")


@pytest.mark.parametrize(
    ("sides", "row"),
    [(2, ("b", "a", "b", "20.0%, 40.0%")), (3, ("b, each of 2", "a", "b", "10.0%, 20.0%"))],
)
def test_a_row_about_runs_has_their_own_win_rates(sides, row):
    runs = Run("a", 1, 0.65, 0), Run("a", 2, 0.75, 0), Run("b", 1, 0.8, 0), Run("b", 2, 0.6, 0)
    rows = tabulate_runs([result("a", "b", 0.7, sides, runs=runs)]).rows
    assert rows == [("a", "b", "a", "65.0%, 75.0%"), row]


def test_what_played_is_told_once_with_the_tables_where_it_differs():
    rows = tabulate_provenance(run_experiment(["ppo", "heavy"], ["draw-2", "express-2"], 4)).rows
    where = [("ppo", "draw-2"), ("ppo", "express-2"), ("heavy", "all")]
    assert [(row[0], row[-1]) for row in rows] == where
    assert rows[0][3] != rows[1][3]


def test_a_mixtures_members_are_named():
    mixture = Mixture(["heavy", "tips"], [0.7, 0.3], rules := ALL_TABLES["express-2"])
    row, _ = tabulate_provenance([run_arena([mixture, "random"], rules, 4)]).rows
    assert row[2] == "members: [heavy, tips], weights: [0.7, 0.3]"
