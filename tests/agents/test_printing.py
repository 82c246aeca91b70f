"""Results print as text for people, and not as a dump of their fields."""

from dominoes_agents.arena import Rating, Run, run_arena, run_experiment
from dominoes_agents.cli import main
from dominoes_agents.exploit import exact_exploitability
from dominoes_agents.learning import Config, Learner
from dominoes_agents.solving import solve
from dominoes_env import Game, Rules, decisions

AGENTS = ["counter", "heavy", "random"]


def test_standings_print_as_the_arena_command_does(capsys):
    one = run_arena(AGENTS, "express-2", 20)
    several = run_experiment(AGENTS, ["express-2", "draw-2"], 20)
    for results, tables in ((one, ["express-2"]), (several, ["express-2", "draw-2"])):
        main(["arena", *AGENTS, "--matches", "20", "--table", *tables])
        assert capsys.readouterr().out == f"{results}\n" == f"{results!r}\n"
    assert one.results[0].describe_win_rate() in str(one)
    assert one.ratings[0].describe() in str(one)


def test_the_parts_of_standings_print_as_one_line_each():
    [result] = run_arena(AGENTS[:2], "express-2", 20, episode="round").results
    assert str(result) == (
        f"counter against heavy, over 20 rounds: win rate {result.describe_win_rate()}, "
        f"{result.describe_points()} points a round"
    )
    assert str(Rating("a", 35, (20, 50))) == "a: Elo +35 [+20, +50]"
    assert str(Run("a", 2, 0.5, 1.25)) == "With run 2 of a: 50.0% won, +1.25 points a round"


def test_an_exploitability_prints_its_summary_and_its_mistakes():
    result = exact_exploitability("heavy", "express-tiny")
    assert str(result).startswith(result.summary())
    mistake, response = result.mistakes[0], result.responses[0]
    assert mistake.describe() in str(result)
    assert str(mistake).endswith(f"the agent loses {mistake.describe()}")
    assert f"the agent loses {mistake.loss:.2f} points by playing {mistake.played}" in str(mistake)
    assert f"leading: {response.response:+.2f} points a round" in str(response)


def test_an_equilibrium_prints_its_summary():
    equilibrium = solve("express-tiny", until=0.1)
    assert str(equilibrium) == equilibrium.summary()


def test_a_round_its_decisions_and_a_learner_print_as_one_line_each():
    game = Game("express-2", seed=0, leader=1)
    assert str(game.round) == "<Round 0 of express-2: scores [0, 0], seat 1 on turn>"
    game.play(game.legal_moves()[0])
    assert str(decisions(game)).startswith("<Decisions of length 1: observation, action_mask,")
    learner = Learner(Rules.preset(), Config(algorithm="ppo"))
    assert str(learner) == "<Learner of ppo on draw-2: 0 steps in 0 s>"
