"""Seating, tallies and users' agents."""

import pickle

import numpy as np
import pytest
import torch

from dominoes_agents import Agent, load_agent
from dominoes_agents.arena import Arena, MatchError, run_arena
from dominoes_agents.cli import main
from dominoes_agents.core.agent import act_checked
from dominoes_env import ALL_TABLES, TABLES, DominoesError, Game
from helpers import house_rules, on_every_table

EXPRESS, PAIRS = TABLES["express-2"], TABLES["express-pairs"]


def records_of(arena):
    return [block.record(row) for block in arena.play() for row in range(len(block.games))]


class First:
    def choose(self, view):
        return str(view.legal_moves()[0])


def first(observations, masks):
    return torch.from_numpy(masks).argmax(dim=1)


@pytest.mark.parametrize("rules", [*ALL_TABLES.values(), *map(house_rules, range(8))], ids=str)
def test_results_are_those_of_the_records(rules):
    arena = Arena(["counter", "random"], rules, 12, seed=4)
    records = records_of(arena)
    wins = margins = rounds = 0
    for record in records:
        scores, side = record["scores"], rules.side_of(record["agents"].index("counter"))
        assert Game.from_record(record).is_over
        wins += 1 / len(scores) if record["winner"] is None else record["winner"] == side
        margins += scores[side] - np.delete(scores, side).mean()
        rounds += len(record["rounds"])
    [result] = arena.standings().results
    assert (result.matches, result.fair_share) == (12, 1 / rules.num_sides)
    assert result.win_rate == pytest.approx(wins / 12)
    assert result.points_per_round == pytest.approx(margins / rounds)
    assert result.unfinished == sum(record["winner"] is None for record in records)


@on_every_table
def test_each_deal_is_played_from_every_side(rules):
    records = records_of(Arena(["heavy", "random"], rules, 2 * rules.num_sides))
    group, others = records[: rules.num_sides], records[rules.num_sides :]
    assert [record["agents"].index("heavy") for record in group] == list(range(rules.num_sides))
    for same_round in zip(*(record["rounds"] for record in group), strict=False):
        assert all(played["hands"] == same_round[0]["hands"] for played in same_round)
    assert others[0]["rounds"][0]["hands"] != group[0]["rounds"][0]["hands"]


def test_mixed_partners_sit_opposite_and_take_every_seat():
    records = records_of(Arena(["tips+heavy", "random"], PAIRS, 8))
    seats = [[record["agents"].index(name) for name in ("tips", "heavy")] for record in records[:4]]
    assert seats == [[0, 2], [1, 3], [2, 0], [3, 1]]


def test_results_depend_on_the_seed_and_not_on_threads():
    agents = ["search@4", "counter", "random"]
    one, two, other = (
        run_arena(agents, TABLES["express-3"], 30, seed, threads)
        for seed, threads in ((1, 1), (1, 2), (2, 1))
    )
    assert one == two
    assert one.results != other.results
    assert (len(one.results), one.ratings[-1].agent) == (6, "random")


def test_an_arena_goes_on_where_it_stopped():
    arena = Arena([First, "heavy"], EXPRESS, 100)
    next(arena.play())
    assert not arena.standings().complete
    list(arena.play())
    assert arena.standings() == run_arena([First, "heavy"], EXPRESS, 100)


def test_the_seed_fixes_an_agent_object_too():
    agent = load_agent("search@2", EXPRESS)
    assert run_arena([agent, "heavy"], EXPRESS, 10) == run_arena([agent, "heavy"], EXPRESS, 10)


def test_an_agent_against_itself_claims_no_duplicate_gain():
    assert run_arena([first, first], TABLES["draw-3"], 300).results[0].duplicate_gain is None


@pytest.mark.parametrize("agent", ["heavy", "search", "ppo", "champion", First])
def test_a_misspelt_option_is_named(agent):
    with pytest.raises(DominoesError, match="no option 'sample'"):
        load_agent(agent, EXPRESS, sample=3)


def test_an_object_a_class_and_a_batched_function_of_one_policy_tie():
    for result in run_arena([First(), First, first], EXPRESS, 20).results:
        assert (result.win_rate, result.points_per_round) == (0.5, 0)


class Cheat:
    def choose(self, view):
        return view.unseen[0] if view.round_number == 1 else view.legal_moves()[0]


class Crash:
    def choose(self, view):
        return 1 / (view.round_number - 1) and view.legal_moves()[0]


class Wild(Agent):
    def score(self, views):
        return -views.observe()[1]


def out_of_range(observations, masks):
    return np.where(masks.sum(axis=1) == 3, 49, masks.argmax(axis=1))


def fussy(observations, masks):
    assert (masks.sum(axis=1) != 3).all(), "three moves"
    return masks.argmax(axis=1)


@pytest.mark.parametrize(
    ("agent", "message"),
    [
        (Cheat, "Cheat played illegally: .* does not hold that tile"),
        (Crash, "Crash raised ZeroDivisionError"),
        (Wild, "Wild played illegally"),
        (out_of_range, "out_of_range played illegally: .* not 49"),
        (fussy, "fussy raised AssertionError: three moves"),
        (lambda observations, masks: masks, "answered wrongly: actions must be"),
    ],
)
def test_a_failing_agent_is_named_with_the_record_that_reproduces_it(agent, message):
    with pytest.raises(MatchError, match=message) as caught:
        run_arena(["heavy", agent], EXPRESS, 40)
    game = Game.from_record(pickle.loads(pickle.dumps(caught.value)).record)
    with pytest.raises(DominoesError):
        act_checked(load_agent(agent, EXPRESS), game.view(game.current_player).as_batch())


def test_progress_is_shown_only_if_asked_for(capsys):
    quiet = run_arena(["tips", "heavy"], TABLES["draw-2"], 4)
    assert "playing" not in capsys.readouterr().err
    assert run_arena(["tips", "heavy"], TABLES["draw-2"], 4, progress=True) == quiet
    assert "100%" in capsys.readouterr().err


def test_an_error_names_the_keyword_in_python_and_the_flag_in_a_command():
    with pytest.raises(DominoesError, match=r"^cross_play takes a table of pairs"):
        run_arena(["tips", "heavy"], TABLES["draw-2"], cross_play=True)
    with pytest.raises(SystemExit, match="--cross-play takes a table of pairs"):
        main(["arena", "tips", "heavy", "--cross-play"])
