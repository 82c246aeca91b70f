"""The whole tree: its figures against OpenSpiel's and a plain search's, and its agents."""

import itertools
import json
import math
from collections import Counter
from pathlib import Path

import numpy as np
import pyspiel
import pytest
import safetensors.numpy
from open_spiel.python.algorithms.exploitability import exploitability

from dominoes_agents import Agent, load_agent
from dominoes_agents.arena import run_arena
from dominoes_agents.cli import main
from dominoes_agents.exploit import exact_exploitability
from dominoes_agents.networks.checkpoints import open_checkpoint
from dominoes_agents.openspiel import AgentPolicy, PolicyAgent
from dominoes_agents.solving import PublicTree, graph, policy_reader, solve, walk
from dominoes_agents.solving.size import estimate_size
from dominoes_env import SOLVED_TABLES, DominoesError, Game, Rules
from dominoes_env.openspiel import load_game
from exploit_helpers import plain_response, whimsical
from helpers import dealt, house_rules, play

pytestmark = pytest.mark.usefixtures("folder")
TINY = SOLVED_TABLES["express-tiny"]
POSITIONS = 6220


@pytest.fixture(scope="module")
def tree():
    return PublicTree(TINY)


@pytest.fixture(scope="module")
def equilibrium():
    return solve(TINY, 1e-4)


@pytest.fixture
def saved(equilibrium, folder):
    equilibrium.agent.save("tiny")
    return "tiny"


def small_rules(seed):
    return house_rules(seed, players=2, drawing=False, max_pip=3, hand_size=3, max_rounds=1)


@pytest.mark.parametrize(("hand_size", "value"), [(3, 2.53494), (4, 2.9045)])
def test_the_leader_expects_the_known_value(hand_size, value):
    found = solve(TINY.replace(hand_size=hand_size), 1e-4)
    assert found.complete
    assert found.exploitability <= 1e-4
    assert found.value == pytest.approx(value, abs=1e-4)


def test_openspiel_agrees_on_the_value_and_on_both_policies():
    rules = TINY.replace(hand_size=2, first_leader="seat_zero")
    game = load_game(rules)
    cached = pyspiel.load_game(f"cached_tree(game={game})")
    theirs, ours = pyspiel.CFRPlusSolver(cached), solve(rules, 1e-5)
    for iteration in range(200):
        theirs.evaluate_and_update_policy()
        if iteration == 2:
            early = PolicyAgent(theirs.tabular_average_policy(), rules)
            gain = pyspiel.exploitability(cached, theirs.average_policy())
            assert gain > 0.001
            assert PublicTree(rules).exploitability(early) == pytest.approx(gain, abs=1e-9)
    value = pyspiel.expected_returns(cached.new_initial_state(), theirs.average_policy(), -1, True)
    assert ours.value == pytest.approx(value[0], abs=1e-4)
    rough = solve(rules, 1.0)
    assert rough.exploitability > 1e-5
    assert exploitability(game, AgentPolicy(rough.agent)) == pytest.approx(rough.exploitability)


@pytest.mark.parametrize("seed", range(8, 16))
def test_the_whole_tree_agrees_with_a_plain_search_under_any_house_rules(seed, monkeypatch):
    monkeypatch.setattr(graph, "_MOST_NODES_A_STEP", 64)  # so that layers are split
    monkeypatch.setattr(policy_reader, "_CHOICES_A_JOB", 999)
    rules = small_rules(seed)
    whole, by_hand = (exact_exploitability(whimsical, rules, hands, seed) for hands in (None, 120))
    assert whole.best_response
    assert not by_hand.best_response
    for one, other in zip(whole.responses, by_hand.responses, strict=True):
        assert (one.hand, one.leads) == (other.hand, other.leads)
        assert (one.response, one.self_play) == pytest.approx((other.response, other.self_play))
    weights = [[one.weight for one in result.mistakes] for result in (whole, by_hand)]
    assert weights[0] == pytest.approx(weights[1])
    found = whole.responses[seed % 2]
    expected = plain_response(load_agent(whimsical, rules), found.hand, found.leads)
    assert (found.response, found.self_play) == pytest.approx(expected, abs=1e-9)


def test_both_methods_find_the_same_mistakes_at_every_depth(monkeypatch):
    for module in ("results", "hand_tree", "exact"):
        monkeypatch.setattr(f"dominoes_agents.exploit.{module}.MISTAKES_KEPT", 1000)
    rules = TINY.replace(max_pip=2, count_ends=True)
    results = [exact_exploitability(whimsical, rules, hands) for hands in (None, 20)]
    whole, by_hand = ({one.view: one for one in result.mistakes} for result in results)
    assert whole.keys() == by_hand.keys()
    assert {len(view.events) for view in whole} >= {0, 1, 2, 3}
    for view, one in whole.items():
        assert (one.best, one.played) == (by_hand[view].best, by_hand[view].played)
        assert (one.loss, one.chance) == pytest.approx((by_hand[view].loss, by_hand[view].chance))
    assert sum(one.weight for one in whole.values()) == pytest.approx(
        40 * results[0].exploitability
    )


@pytest.mark.parametrize("seed", range(20, 24))
def test_an_equilibrium_under_any_house_rules_concedes_what_it_says(seed):
    rules = small_rules(seed)
    found = solve(rules, 0.1)
    found.agent.save("agent")
    by_hand = exact_exploitability("agent", rules, hands=120)
    assert by_hand.exploitability == pytest.approx(found.exploitability, abs=1e-9)
    leading = np.mean([one.self_play for one in by_hand.responses if one.leads])
    assert abs(leading - found.value) <= found.exploitability + 1e-9 <= 0.1


@pytest.mark.parametrize(("max_pip", "hand_size"), [(1, 1), (4, 1), (2, 3), (6, 2)])
def test_the_least_trees_and_the_flattest_are_solved(max_pip, hand_size):
    rules = TINY.replace(max_pip=max_pip, hand_size=hand_size)
    solve(rules).agent.save("agent")
    assert exact_exploitability("agent", rules, hands=10**6).exploitability <= 0.001
    assert exact_exploitability("agent", rules).exploitability <= 0.001


def test_an_agent_is_asked_once_about_each_position_and_checked_on_a_few(tree):
    asked = Counter()

    class Counting(Agent):
        def probabilities(self, views):
            asked.update(views)
            return load_agent("random", TINY).probabilities(views)

    assert exact_exploitability(Counting, TINY, threads=1).exploitability == pytest.approx(1.489537)
    assert len(asked) == tree.positions == POSITIONS
    assert Counter(asked.values()) == {1: POSITIONS - 512, 2: 512}


def test_a_table_plays_as_the_agent_that_it_was_made_from(tree):
    agent = load_agent(whimsical, TINY)
    table, leaders = tree.tabulate(agent), set()
    for seed in range(100):
        game = Game(TINY, seed)
        while True:
            view = game.view(game.current_player)
            leaders.add(view.leader)
            chances = table.probabilities(view.as_batch())
            assert chances == pytest.approx(agent.probabilities(view.as_batch()))
            if game.play(table.choose(view)):
                break
    assert leaders == {0, 1}


def test_a_greedy_table_is_the_greedy_network(tree):
    table = tree.tabulate(load_agent("generalist,greedy=false", TINY))
    sampled, table.greedy = tree.exploitability(table), True
    greedy = exact_exploitability("generalist", TINY, hands=120).exploitability
    assert tree.exploitability(table) == pytest.approx(greedy, abs=1e-6)
    assert abs(sampled - greedy) > 0.001


def test_the_best_response_gains_the_exploitability_on_the_tree_and_in_the_arena(tree, equilibrium):
    heavy = load_agent("heavy", TINY)
    response = tree.best_response(heavy)
    assert tree.payoff(response, heavy) == pytest.approx(1.058125) == tree.exploitability(heavy)
    assert tree.payoff(heavy, response) == pytest.approx(-1.058125)
    assert tree.payoff(heavy, heavy) == pytest.approx(0, abs=1e-12)
    cautious = tree.payoff(equilibrium.agent, heavy)
    assert 0.1 < cautious < 1.0
    main(["exploit", "heavy", "--method=exact", "--table=express-tiny", "--out=response"])
    for agent, expected in (("response", 1.058125), (equilibrium.agent, cautious)):
        result = run_arena([agent, "heavy"], TINY, 20_000, episode="round").results[0]
        assert result.points_per_round == pytest.approx(expected, abs=0.08)


def test_no_result_depends_on_the_threads(monkeypatch):
    monkeypatch.setattr(walk, "_CHOICES_FOR_THREADS", 0)
    one, two = (solve(TINY, threads=threads) for threads in (1, 2))
    assert one.to_dict() == two.to_dict()
    assert np.array_equal(one.agent.weights, two.agent.weights)
    one, two = (exact_exploitability(whimsical, TINY, threads=threads) for threads in (1, 2))
    assert one.to_dict() == two.to_dict()


def test_the_command_writes_an_agent_and_its_figures(capsys):
    main(["solve", "--table=express-tiny", "--out=tiny", "--json=tiny.json"])
    written = json.loads(Path("tiny.json").read_text())
    assert written["value"] == pytest.approx(2.53494, abs=0.001)
    assert (written["format"], written["complete"], written["positions"]) == (3, True, POSITIONS)
    assert f"After {written['iterations']} iterations" in capsys.readouterr().out
    gain = exact_exploitability("tiny", TINY).exploitability
    assert 0.001 >= written["exploitability"] == pytest.approx(gain, abs=1e-9)
    main(["advise", "--table=express-tiny", "--agent=tiny", "--hand", "3-3", "3-2", "1-0"])
    assert "chance" in capsys.readouterr().out


def test_ctrl_c_keeps_the_best_so_far(monkeypatch, capsys):
    passes = itertools.count()

    def interrupted(*arguments):
        if next(passes) == 13:  # the seventh iteration, between two measurements
            raise KeyboardInterrupt
        return walk.walk_tree(*arguments)

    monkeypatch.setattr("dominoes_agents.solving.equilibrium.walk_tree", interrupted)
    with pytest.raises(SystemExit, match="130"):
        main(["solve", "--table=express-tiny", "--out=tiny", "--json=tiny.json"])
    written = json.loads(Path("tiny.json").read_text())
    assert (written["iterations"], written["complete"]) == (4, False)
    gain = exact_exploitability("tiny", TINY).exploitability
    assert 0.001 < written["exploitability"] == pytest.approx(gain)
    assert "Stopped" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--table draw-2", "two players who do not draw.*express-small"),
        ("--table express-pairs", "two players who do not draw"),
        ("--table express-2", r"about [\d,]{15,} positions.*about [\d,]+ GB where 4 are allowed"),
        ("--variant express --rule max_pip=9 --rule hand_size=27", r"about \de\+\d\d positions"),
        ("--table express-large --gigabytes 0.5", r"about 2\d,000,000 positions.*about 1.\d GB"),
        ("--table express-tiny --gigabytes nan", "--gigabytes must be above 0"),
        ("--table express-tiny --until 0", "--until must be 0.000001 or more"),
        ("--table express-tiny --until nan", "--until must be"),
        ("--table express-tiny --threads 0", "threads"),
        ("--table express-tiny --out no/file", "no folder"),
        ("--table express-tiny --out same --json same", "a file of its own"),
    ],
)
def test_what_cannot_be_solved_is_refused(arguments, message):
    with pytest.raises(SystemExit, match=message):
        main(["solve", *arguments.split()])


@pytest.mark.parametrize("seed", range(6))
def test_the_size_is_known_before_the_tree_is_built(seed):
    built, size = PublicTree(small_rules(seed)), estimate_size(small_rules(seed))
    assert size[:2] == pytest.approx((built.positions, built.graph.choices), rel=0.15)


def test_later_rounds_are_played_as_the_solved_one(saved):
    def chances(**given):
        game = dealt("express", "3-3 3-2 1-0", "3-1 2-1 0-0", max_pip=3, **given)
        view = play(game, "3-3 3-1").view(0)
        return load_agent(saved, game.rules).move_values(view)

    assert len(chances(leader=0)) == 2
    assert chances(leader=0) == chances(leader=0, scores=[90, 99]) == chances(target=7)
    usual = Rules.preset("express", max_pip=3, hand_size=3, next_leader="highest_double")
    standings = run_arena([saved, "random"], usual, 400)
    assert standings.results[0].win_rate_ci[0] > 0.7
    assert standings.trained_for == {saved: TINY}


def test_a_match_that_can_end_in_mid_round_stays_in_the_tree():
    rules = TINY.replace(count_ends=True, all_pass=3, target=12)
    solve(rules).agent.save("agent")
    assert run_arena(["agent", "random"], rules, 2000).results[0].win_rate_ci[0] > 0.5
    with pytest.raises(DominoesError, match=r"is for a round of .*target=12"):
        load_agent("agent", rules.replace(target=20))


def test_a_file_is_refused_for_another_game_and_as_a_network(saved):
    with pytest.raises(DominoesError, match=r"tiny is for a round of .*, not of .*hand_size=4"):
        load_agent(saved, TINY.replace(hand_size=4))
    with pytest.raises(DominoesError, match="no option 'network'"):
        load_agent("tiny,network=mine:Net", TINY)
    with pytest.raises(SystemExit, match="table of chances, and no network"):
        main(["train", "--table=express-tiny", "--start-from=tiny", "--steps=1"])


@pytest.mark.parametrize(
    ("changes", "weights"),
    [
        ({}, np.ones(13559)),
        ({}, np.full(13560, math.nan)),
        ({}, np.ones((2, 6780))),
        ({"max_pip": 6, "hand_size": 7}, np.ones(13560)),
        ({"drawing": True}, np.ones(13560)),
    ],
)
def test_a_table_that_does_not_fit_its_rules_reaches_no_kernel(saved, changes, weights):
    rules, tensors = TINY.replace(**changes), {"table.choices": weights.astype(np.float32)}
    header = open_checkpoint(Path(saved)).header.model_copy(update={"rules": rules.to_dict()})
    safetensors.numpy.save_file(tensors, saved, header.metadata(tensors))
    with pytest.raises(DominoesError, match="does not fit its rules"):
        load_agent(saved, rules)


def test_the_tree_takes_only_steady_agents_of_its_own_game(tree):
    dice = np.random.default_rng(0)
    for agent, message in (
        ("heavy", "expected an agent from load_agent"),
        (load_agent("search", TINY), "no probabilities"),
        (load_agent("heavy", TINY.replace(capicua=5)), "was loaded for"),
        (
            load_agent(lambda _, masks: (masks * dice.uniform(1, 2, masks.shape)).argmax(1), TINY),
            "ways",
        ),
        (load_agent(lambda _, masks: 1 / 0, TINY), "<lambda> raised ZeroDivisionError.*on <View"),
    ):
        with pytest.raises(DominoesError, match=message):
            tree.exploitability(agent)
