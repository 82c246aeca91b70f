"""Our agents play in OpenSpiel, its policies and bots play here, and the two measure alike."""

import itertools
import random
from pathlib import Path

import numpy as np
import pyspiel
import pytest
from open_spiel.python import policy as policies
from open_spiel.python.algorithms import cfr, evaluate_bots, exploitability
from open_spiel.python.bots.uniform_random import UniformRandomBot

from dominoes_agents import AgentError, cli, load_agent
from dominoes_agents.arena import run_arena
from dominoes_agents.exploit import exact_exploitability
from dominoes_agents.openspiel import ISMCTS, AgentBot, AgentPolicy, BotAgent, PolicyAgent
from dominoes_env import ALL_TABLES, DominoesError, Game, Rules, VectorEnv
from dominoes_env.openspiel import load_game
from helpers import dealt, on_every_table_and_mix, play, positions

SMALL = Rules.preset("express", max_pip=3, hand_size=2)
DRAW = ALL_TABLES["draw-2"].replace(first_leader="random", max_rounds=2)
pytestmark = pytest.mark.filterwarnings("ignore:.*draws for a double")


@pytest.fixture(scope="module")
def game():
    return load_game(SMALL)


@pytest.mark.parametrize("name", ["random", "heavy"])
def test_openspiel_finds_a_bot_as_exploitable_as_we_do(game, name):
    theirs = exploitability.exploitability(game, AgentPolicy(load_agent(name, SMALL)))
    assert theirs > 0.1
    assert exact_exploitability(name, SMALL).exploitability == pytest.approx(theirs, abs=1e-6)


def test_openspiel_finds_its_cfr_policy_as_exploitable_as_we_do(game):
    solver = cfr.CFRPlusSolver(game)
    for _ in range(3):
        solver.evaluate_and_update_policy()
    theirs = exploitability.exploitability(game, solver.average_policy())
    ours = exact_exploitability(PolicyAgent(solver.average_policy()), SMALL).exploitability
    assert 0.001 < theirs < 0.2
    assert ours == pytest.approx(theirs, abs=1e-6)


def test_a_policy_solved_in_cpp_wins_whole_matches(game):
    solver = pyspiel.CFRPlusSolver(pyspiel.load_game(f"cached_tree(game={game})"))
    for _ in range(10):
        solver.evaluate_and_update_policy()
    agent = PolicyAgent(solver.tabular_average_policy(), SMALL)
    assert run_arena([agent, "heavy"], SMALL, 100).results[0].win_rate_ci[0] > 0.6


def test_policies_cross_in_both_directions_on_a_cached_tree(game):
    tree, heavy = pyspiel.load_game(f"cached_tree(game={game})"), load_agent("heavy", SMALL)
    tabular = policies.tabular_policy_from_callable(tree, AgentPolicy(heavy))
    for match in positions(SMALL.replace(first_leader="random", max_rounds=3)):
        views = match.view(match.current_player).as_batch()
        agent = PolicyAgent(tabular, match.rules)
        expected = load_agent("heavy", match.rules).probabilities(views)
        assert np.allclose(agent.probabilities(views), expected)


def test_what_a_network_gave_to_illegal_actions_is_shared_out_as_deep_cfr_needs(game):
    policy, view = policies.Policy(game, [0, 1]), game.state_after([1, 9, 0, 2]).view(0)
    policy.action_probabilities = lambda state: {4: np.float32(0.03), 15: np.float32(0.09)}
    chances = PolicyAgent(policy).probabilities(view.as_batch())[0]
    assert chances[[4, 15]] == pytest.approx([0.25, 0.75])


class ByText(policies.Policy):
    """Mixes its moves by the information state's text, so that any mix-up of states shows."""

    def action_probabilities(self, state, player_id=None):
        return weights_for(state.information_state_string(), state.legal_actions())


def weights_for(text, actions):
    rng = random.Random(text)
    weights = np.array([rng.random() for _ in actions])
    return dict(zip(actions, weights / weights.sum(), strict=True))


@on_every_table_and_mix
def test_a_policy_is_asked_about_the_round_as_counted_from_its_leader(rules):
    game = load_game(rules)
    agent = PolicyAgent(ByText(game, []))
    for match in itertools.islice(positions(rules), 0, 90, 3):
        now, view = match.round, match.view(match.current_player)
        if len(view.legal_moves()) == 1 or (now.events and now.events[0].kind == "draw"):
            continue
        hands = now.hands[now.leader :] + now.hands[: now.leader]
        history = [tile.id for hand in hands for tile in sorted(hand)]
        history += [
            rules.action_of(event.move) if event.move else event.tile.id
            for event in now.events
            if event.kind != "pass"
        ]
        chances = agent.probabilities(view.as_batch())[0]
        expected = agent.policy.action_probabilities(game.state_after(history))
        assert dict(enumerate(chances)) == pytest.approx(
            dict.fromkeys(range(rules.num_actions), 0) | expected
        )


def test_a_batch_is_answered_as_its_views_are_alone_and_as_the_policy_is_now(game):
    envs = VectorEnv(SMALL, 300, seed=0)
    envs.reset()
    for _ in range(7):
        envs.step(envs.sample_actions())
    views, agent = envs.views(), PolicyAgent(ByText(game, []))
    alone = [PolicyAgent(agent.policy).probabilities(view.as_batch())[0] for view in views]
    assert np.array_equal(agent.probabilities(views), alone)
    agent.policy = policies.UniformRandomPolicy(game)
    assert np.allclose(agent.probabilities(views), load_agent("random", SMALL).probabilities(views))


def test_a_round_that_began_with_draws_is_played_at_random_with_a_warning():
    match = dealt("draw", "1-0 6-2", "6-3 6-4", boneyard="6-6 2-1")
    view = play(match, "6-6").view(1)
    agent = PolicyAgent(policies.FirstActionPolicy(load_game(match.rules)))
    with pytest.warns(UserWarning, match="moves at random"):
        assert agent.move_values(view) == dict.fromkeys(view.legal_moves(), 0.5)
    with pytest.raises(DominoesError, match="draws for a double"):
        agent.game.sample_state(view)


class Follower(pyspiel.Bot):
    """Keeps a state of its own from what it is told."""

    def __init__(self, game):
        super().__init__()
        self.game = game

    def restart(self):
        self.state = self.game.new_initial_state()

    def inform_action(self, state, player, action):
        self.state.apply_action(action)

    def step(self, state):
        return self.state.legal_actions()[0]


class Restarter(Follower):
    restart = pyspiel.Bot.restart

    def restart_at(self, state):
        self.state = state


@pytest.mark.parametrize("kind", [Follower, Restarter])
def test_a_bot_with_a_memory_plays_many_matches_at_once(kind):
    game = load_game(DRAW)
    bot, policy = BotAgent(kind(game), DRAW), PolicyAgent(policies.FirstActionPolicy(game))
    by_bot, by_policy = (run_arena([one, "heavy"], DRAW, 10).results[0] for one in (bot, policy))
    assert by_bot.points_per_round == by_policy.points_per_round


@pytest.mark.parametrize(
    "make",
    [
        lambda game, seat, seed: pyspiel.make_uniform_random_bot(seat, seed),
        lambda game, seat, seed: pyspiel.make_stateful_random_bot(game, seat, seed),
        lambda game, seat, seed: UniformRandomBot(seat, np.random.RandomState(seed)),
    ],
)
def test_a_bot_is_made_for_its_seat_and_gives_its_probabilities(make):
    agent, uniform = BotAgent(make, DRAW), load_agent("random", DRAW)
    for match in positions(DRAW):
        views = match.view(match.current_player).as_batch()
        assert np.allclose(agent.probabilities(views), uniform.probabilities(views))


def test_a_cpp_searcher_can_play():
    def make(game, seat, seed):
        playouts = pyspiel.RandomRolloutEvaluator(1, seed)
        return pyspiel.MCTSBot(game, playouts, 2, 10, 10, False, seed, False)

    view = Game(DRAW, 0, leader=0).view(0)
    assert BotAgent(make, DRAW, seed=0).choose(view) in view.legal_moves()


def test_ismcts_follows_its_seed_and_cannot_see_hidden_tiles():
    rules = ALL_TABLES["express-2"]
    hand, rest = rules.tiles[::4], [tile for tile in rules.tiles if tile.id % 4]
    views = [Game(rules, hands=[hand, rest[n : n + 7]], leader=0).view(0) for n in (0, 7)]
    first, second = (
        [ISMCTS(rules, seed, simulations=10).choose(view) for seed in range(6)] for view in views
    )
    assert first == second
    assert len(set(first)) > 1


def test_ismcts_beats_random():
    rules = Rules.preset("express", max_pip=3, hand_size=4, first_leader="random", max_rounds=1)
    result = run_arena([ISMCTS(rules, simulations=20), "random"], rules, 100).results[0]
    assert result.points_per_round_ci[0] > 0


def test_a_policy_and_a_bot_are_named_on_the_command_line(folder, capsys):
    Path("guest.py").write_text(
        "import pyspiel\n"
        "from open_spiel.python.policy import UniformRandomPolicy\n"
        "from dominoes_agents.openspiel import PolicyAgent\n"
        "game = pyspiel.load_game('python_dominoes_rl(table=latin-pairs,target=20)')\n"
        "agent = PolicyAgent(UniformRandomPolicy(game), name='uniform')\n"
    )
    agents = ["guest:agent", "dominoes_agents.openspiel:ISMCTS,simulations=3,label=tree"]
    cli.main(["arena", *agents, "--table=latin-pairs", "--rule=target=20", "--matches=4"])
    assert {"uniform", "tree"} <= set(capsys.readouterr().out.split())


@pytest.mark.parametrize("in_cpp", [False, True])
def test_our_agents_play_as_openspiels_bots(in_cpp):
    rules = ALL_TABLES["fives-pairs"]
    game, rng = load_game(rules), np.random.RandomState(0)
    bots = [AgentBot(load_agent(name, rules, seed=0)) for name in ["counter", "random"] * 2]
    referee = pyspiel.evaluate_bots if in_cpp else evaluate_bots.evaluate_bots
    returns = [referee(game.new_initial_state(), bots, n if in_cpp else rng) for n in range(40)]
    assert np.mean(returns, axis=0)[0] > 5


def test_a_bot_of_ours_samples_from_the_policy_that_it_reports(game):
    bot, state = AgentBot(load_agent("random", SMALL, seed=0)), game.state_after([1, 9, 0, 2])
    answers = [bot.step_with_policy(state) for _ in range(20)]
    assert all(policy == [(4, 0.5), (15, 0.5)] for policy, _ in answers)
    assert {action for _, action in answers} == {4, 15}


def test_an_agent_that_hides_its_chances_is_a_bot_but_no_policy(game):
    state, turns = game.state_after([1, 9, 0, 2]), itertools.cycle([4, 15])
    fickle = load_agent(lambda observations, masks: [next(turns)], SMALL)
    for agent in (fickle, load_agent("search@2", SMALL, 0), ISMCTS(SMALL, 0, simulations=5)):
        assert AgentBot(agent).step_with_policy(state)[1] in (4, 15)
        with pytest.raises(DominoesError, match="AgentBot takes any agent"):
            AgentPolicy(agent)(state)


def test_what_does_not_fit_is_refused(game):
    uniform, heavy = policies.UniformRandomPolicy, AgentPolicy(load_agent("heavy", SMALL))
    tied = BotAgent(pyspiel.make_uniform_random_bot(1, 0), SMALL)
    for cause, attempt in {
        "agent from load_agent": lambda: AgentBot("heavy"),
        "with a seat on turn": lambda: heavy(game.new_initial_state()),
        "not seat 1": lambda: heavy(game.state_after([1, 9, 0, 2]), 1),
        "was loaded for": lambda: heavy(load_game(DRAW).state_after(range(14))),
        "policy is needed": lambda: PolicyAgent("cfr", SMALL),
        "rules if it has no game": lambda: PolicyAgent(pyspiel.UniformPolicy()),
        "policy of python_dom": lambda: PolicyAgent(uniform(pyspiel.load_game("kuhn_poker"))),
        "not of draw-2": lambda: PolicyAgent(uniform(game), DRAW),
        "bot or its maker": lambda: BotAgent("ismcts", SMALL),
        "tied to one seat": lambda: tied.choose(game.state_after([1, 9, 0, 2]).view(0)),
        "simulations must be": lambda: ISMCTS(SMALL, simulations=1),
        "exploration must be": lambda: ISMCTS(SMALL, exploration=-1),
    }.items():
        with pytest.raises(DominoesError, match=cause):
            attempt()


@pytest.mark.parametrize(
    ("answer", "cause"), [({-1: 1.0}, "no action -1"), ({0: 1.0}, "illegal"), ({}, "add up to 1")]
)
def test_a_wrong_answer_is_the_policys_fault(game, answer, cause):
    policy = policies.Policy(game, [0, 1])
    policy.action_probabilities = lambda state: answer
    with pytest.raises(AgentError, match=cause):
        PolicyAgent(policy).choose(game.state_after([1, 9, 0, 2]).view(0))


def test_a_bare_policy_or_bot_loads_as_an_agent(game):
    policy = load_agent(policies.UniformRandomPolicy(game), SMALL)
    bot = load_agent(UniformRandomBot(0, np.random.RandomState(0)), SMALL)
    view = Game(SMALL, 0, leader=0).view(0).as_batch()
    for agent in (policy, bot):
        np.testing.assert_allclose(agent.probabilities(view), view.observe()[1] / 2)
