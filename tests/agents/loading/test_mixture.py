"""`Mixture` plays as if a member were drawn for each round."""

import itertools
import json
import random
from pathlib import Path

import numpy as np
import pytest

from agent_helpers import some_views
from dominoes_agents import AgentError, Mixture, load_agent
from dominoes_agents.arena import provenance_of, run_arena
from dominoes_agents.cli import main
from dominoes_agents.core.recent_choices import digests_of
from dominoes_agents.exploit import exact_exploitability
from dominoes_agents.learning import train
from dominoes_agents.loading import mixture as mixture_module
from dominoes_agents.networks.encoder import Encoder
from dominoes_env import ALL_TABLES, SOLVED_TABLES, DominoesError, Game, Rules
from dominoes_env.match.history import earlier_choices
from helpers import house_rules, positions
from training_helpers import small

EXPRESS = ALL_TABLES["express-2"]


def first(observations, masks):
    return masks.argmax(axis=1)


def last(observations, masks):
    return masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1)


@pytest.mark.parametrize(
    "rules",
    [
        *(ALL_TABLES[name] for name in ("draw-3", "fives-2", "cuban-pairs")),
        Rules.preset("latin", all_pass=25),
        Rules.preset("draw", hand_size=2),
        *map(house_rules, range(8)),
    ],
    ids=str,
)
def test_earlier_choices_are_the_views_that_the_seat_had(rules):
    had = {}
    for game in positions(rules.replace(max_rounds=3), seed=1):
        view = game.view(game.current_player)
        chosen = [event.move for event in view.events if event.seat == view.seat and event.move]
        before = had.setdefault((view.round_number, view.seat), [])
        real = [pair for pair in zip(before, chosen, strict=True) if pair[0].legal_moves()[1:]]
        earlier, rows, actions = earlier_choices(view.as_batch()[[0, 0]])
        assert rows.tolist() == [0] * len(real) + [1] * len(real)
        assert list(zip(earlier, map(rules.move_of, actions), strict=True)) == real * 2
        for rewound, (seen, _) in zip(earlier, real, strict=False):
            assert np.array_equal(*(one.observe("full")["observation"] for one in (rewound, seen)))
            assert np.array_equal(rewound.records["deck"], seen.records["deck"])  # no later draw
        before.append(view)


def line_chances(members, weights, game):
    """The chance of each way in which the round can go, if seat 1 always makes its first move."""
    mixture = Mixture(members, weights, game.rules)
    loaded, lines = mixture.members, []

    def walk(game, by_mixture, by_member):
        if game.is_over:
            lines.append((by_mixture, by_member @ weights))
            return
        view = game.view(game.current_player)
        for move in view.legal_moves()[: 1 if view.seat else None]:
            mixed, *own = (
                1
                if view.seat
                else one.probabilities(view.as_batch())[0, game.rules.action_of(move)]
                for one in (mixture, *loaded)
            )
            after = game.copy()
            after.play(move)
            walk(after, by_mixture * mixed, by_member * own)

    walk(game, 1, np.ones(len(members)))
    return np.transpose(lines)


@pytest.mark.parametrize("variant", ["express", "draw"])
def test_every_line_is_as_likely_as_with_one_member_drawn_for_the_round(variant):
    rules, lines = Rules.preset(variant, max_pip=4, hand_size=5, max_rounds=1), 0
    for seed in range(3):
        members, weights = [first, last, "random", "heavy"], [0.4, 0.3, 0.2, 0.1]
        by_mixture, by_drawing = line_chances(members, weights, Game(rules, seed))
        assert by_mixture == pytest.approx(by_drawing)
        lines += len(by_mixture)
    assert lines > 20


def test_it_scores_as_its_members_do_on_average_and_not_as_a_draw_for_each_move():
    def points(agent):
        standings = run_arena([agent, "heavy"], EXPRESS, 40_000, episode="round")
        return standings.results[0].points_per_round

    drawn = 0.7 * points("counter") + 0.3 * points("random")
    assert points(Mixture(["counter", "random"], [7, 3], EXPRESS)) == pytest.approx(drawn, abs=0.3)


def test_it_acts_by_its_probabilities_and_its_seed():
    views, members = some_views(8), [load_agent("ppo", EXPRESS), "random", first, last, "tips"]
    mixture = Mixture(members, [0.3, 0.4, 0.2, 0.1, 0], seed=0)
    repeated = views[np.repeat(np.arange(8), 2000)]
    actions = mixture.act(repeated)
    made = np.eye(49)[actions].reshape(8, -1, 49).mean(axis=1)
    assert made == pytest.approx(mixture.probabilities(views), abs=0.04)
    mixture.reseed(0)
    assert np.array_equal(mixture.act(repeated), actions)


@pytest.mark.parametrize(
    ("table", "members"),
    [
        ("draw-2", ["ppo", "dmc"]),
        ("express-pairs", ["ppo,greedy=false", "dmc", "tips"]),
        ("fives-2", ["ppo,greedy=false"] * 8),
    ],
)
def test_its_cache_of_the_networks_answers_changes_no_move(table, members, monkeypatch):
    def result():
        rules = ALL_TABLES[table].replace(max_rounds=4)
        return run_arena([Mixture(members, rules=rules), "heavy"], rules, 100).results[0]

    cached = result()
    monkeypatch.setattr(mixture_module, "is_built_in_network", lambda member: False)
    assert result() == cached


def test_a_network_is_seldom_asked_about_a_position_again(monkeypatch):
    decisions, scored = [], []
    mixture = Mixture(["ppo", "dmc"], rules="draw-2")
    act, rows_at = mixture.act, Encoder.rows_at
    mixture.act = lambda views: decisions.append(len(views)) or act(views)
    monkeypatch.setattr(
        Encoder, "rows_at", lambda *given: scored.append(len(given[1])) or rows_at(*given)
    )
    run_arena([mixture, "heavy"], "draw-2", 100, episode="round")
    assert sum(decisions) < sum(scored) < 2 * sum(decisions)


@pytest.mark.parametrize("table", ["draw-2", "fives-3", "latin-pairs"])
def test_choices_have_the_same_digest_only_if_they_are_the_same(table):
    rules = ALL_TABLES[table].replace(max_rounds=3)
    digests = {}
    for game in itertools.chain(positions(rules, seed=0), positions(rules, seed=1)):
        view = game.view(game.current_player)
        for action in (0, 1):
            digests[view, action] = digests_of(view.as_batch(), np.array([action])).item()
        earlier = earlier_choices(view.as_batch()).views
        again = digests_of(earlier, np.zeros(len(earlier), np.int64))
        assert again.tolist() == [digests[one, 0] for one in earlier]
    assert len(set(digests.values())) == len(digests) > 50


def test_a_member_that_changes_is_weighed_as_it_is_and_not_as_it_was():
    def member(observations, masks):
        return habit(observations, masks)

    used, new = (Mixture([member, "ppo"], rules=EXPRESS) for _ in range(2))
    views, habit = some_views(256, steps=7), first
    used.act(views)
    habit = last
    used.reseed(0)
    new.reseed(0)
    assert np.array_equal(used.act(views), new.act(views))


def test_where_no_member_explains_the_moves_it_still_plays():
    views = some_views(steps=7)
    chances = Mixture([first, last, "heavy"], [1, 1, 0], EXPRESS).probabilities(views)
    assert chances.sum(axis=1) == pytest.approx(1)
    assert not chances[views.observe()[1] == 0].any()


def test_results_record_its_members():
    def recorded(*members):
        mixture = Mixture(members, [3, 1], EXPRESS)
        standings = run_arena([mixture, "heavy"], EXPRESS, 2, episode="round")
        return json.loads(json.dumps(standings.to_dict()))["provenance"]["mixture"][0][0]

    mixed, ppo = recorded("ppo", "tips"), provenance_of(load_agent("ppo", EXPRESS))
    assert mixed["options"]["weights"] == [0.75, 0.25]
    assert [member["weights"] for member in mixed["options"]["members"]] == [ppo.weights, None]
    assert mixed["weights"] == ppo.weights != recorded("ppo", "dmc")["weights"]


@pytest.mark.parametrize("weights", [[1], [1, -0.5], [0, 0], [1, np.nan], [1, np.inf], [[1, 1]]])
def test_weights_that_are_no_shares_are_refused(weights):
    with pytest.raises(DominoesError, match="a weight of 0 or more for each"):
        Mixture(["heavy", "tips"], weights, EXPRESS)


def test_a_command_can_name_one(folder):
    name = 'dominoes_agents:Mixture,members=["heavy","ppo,greedy=false"],weights=[3,1],label=both'
    main(["arena", name, "tips", "--table", "draw-2", "express-2", "--matches=2", "--json=r.json"])
    for table in json.loads(Path("r.json").read_text())["tables"]:
        assert table["provenance"]["both"][0][0]["options"]["weights"] == [0.75, 0.25]


def test_members_must_be_for_one_table():
    with pytest.raises(DominoesError, match="needs rules="):
        Mixture(["heavy", "tips"])
    with pytest.raises(DominoesError, match="tips was loaded for draw-2"):
        Mixture([load_agent("heavy", EXPRESS), load_agent("tips", Rules.preset())])


class Whimsical:
    """It draws its moves itself."""

    def __init__(self):
        self.dice = random.Random(0)

    def choose(self, view):
        return self.dice.choice(view.legal_moves())


class Frank(Whimsical):
    def probabilities(self, views):
        masks = views.observe()[1]
        return masks / masks.sum(axis=1, keepdims=True)


def test_a_member_that_hides_its_chances_is_refused_and_one_that_gives_them_is_exact():
    refusal = r"member Whimsical that answers the same position in different.*probabilities\(views"
    with pytest.raises(DominoesError, match=refusal):
        run_arena([Mixture([Whimsical, "heavy"], rules=EXPRESS), "heavy"], EXPRESS, 20)
    frank, known = (Mixture([one, "heavy"], rules=EXPRESS) for one in (Frank, "random"))
    assert frank.probabilities(some_views()) == pytest.approx(known.probabilities(some_views()))


def test_a_member_that_turns_random_late_is_refused_too():
    member = Whimsical()
    member.dice.choice = lambda moves: moves[0]
    mixture, views = Mixture([member, "heavy"], rules=EXPRESS), some_views()
    mixture.probabilities(some_views(5000))
    del member.dice.choice
    with pytest.raises(AgentError, match="in different ways"):
        list(map(mixture.probabilities, [views] * 20))


@pytest.mark.parametrize("searcher", ["search@2", "champion@2=heavy", "search@2,noise=0.5"])
def test_a_searcher_is_refused_as_a_member(searcher):
    with pytest.raises(DominoesError, match="searches at random, and gives no probabilities"):
        Mixture([searcher, "heavy"], rules=EXPRESS)


def test_a_member_that_fails_is_named():
    def broken(observations, masks):
        raise RuntimeError("oh dear")

    with pytest.raises(AgentError, match="member broken that raised RuntimeError: oh dear"):
        Mixture(["heavy", broken], rules=EXPRESS).act(some_views())


def test_a_learner_trains_against_it(folder):
    asked = []

    def member(observations, masks):
        asked.append(len(masks))
        return first(observations, masks)

    learner = train(EXPRESS, small(opponents=(Mixture([member, "ppo"], rules=EXPRESS),)), "run")
    assert sum(asked) > learner.steps / 4 > 0


def test_a_best_response_to_it_earns_less_than_one_that_knew_the_member():
    rules = SOLVED_TABLES["express-tiny"]
    agents = Mixture([first, last], rules=rules), first, last
    mixed, *pure = (
        np.mean([one.response for one in exact_exploitability(agent, rules).responses])
        for agent in agents
    )
    assert 0 < mixed < np.mean(pure) - 0.01
