"""What `Experience` says of each seat's episodes, against the same games played one by one."""

import numpy as np
import pytest
import torch

from dominoes_agents import load_agent
from dominoes_agents.learning import Config, Learner
from dominoes_env import ALL_TABLES, DominoesError, Game, Layout, raw_env

EXPRESS = ALL_TABLES["express-2"]


def collector_for(rules, opponent=None, **settings):
    learner = Learner(rules, Config(**{"num_envs": 8, "minibatches": 2} | settings))
    collector = learner.collector(0, lambda rules: [opponent and load_agent(opponent, rules, 0)])
    collector.learner = learner
    return collector


def replayed(rules, seed, game, actions, **task):
    """The first episode of a game: each choice's seat, observation, state and later rewards."""
    env, choices = raw_env(rules, **task), []
    env.reset(seed=0)
    env._game = Game(env.game.rules, seed, match=game)
    paid = np.zeros(rules.players)
    while not env.game.is_over:
        legal, seat = env.game.legal_moves(), env.game.current_player
        if len(legal) > 1:
            choices.append((seat, env.game.view(seat).observe(), env.state(), paid.copy()))
        env.agent_selection = env.possible_agents[seat]
        env.step(next(actions) if len(legal) > 1 else rules.action_of(legal[0]))
        paid += [env.rewards[agent] for agent in env.possible_agents]
    return choices, paid


@pytest.mark.parametrize(
    ("table", "episode", "reward"),
    [
        ("express-pairs", "round", "points"),
        ("draw-3", "round", "win"),
        ("fives-2", "match", "points"),
        ("express-2", "match", "win"),
    ],
)
def test_a_trajectory_is_what_the_environment_shows_and_pays(table, episode, reward):
    rules, task = ALL_TABLES[table].replace(target=40), {"episode": episode, "reward": reward}
    collector = collector_for(rules, rollout_steps=200, **task)
    experience, seed = collector.collect(), int(collector.tables[0].envs.games["seed"][0])
    assert experience.rewards.any()
    for game in range(8):
        [rows] = torch.nonzero(experience.episodes == game, as_tuple=True)
        assert (experience.games[rows] == game).all()
        choices, payoffs = replayed(
            rules, seed, game, iter(experience.actions[rows].tolist()), **task
        )
        assert len(choices) == len(rows)
        for at, (row, (seat, seen, state, paid)) in enumerate(zip(rows, choices, strict=True)):
            later = next((one for one in choices[at + 1 :] if one[0] == seat), None)
            assert (experience.seats[row], experience.done[row]) == (seat, later is None)
            assert experience.observations[row].tolist() == seen["observation"].tolist()
            assert experience.states[row].tolist() == state.tolist()
            assert experience.rewards[row] == ((later[3] if later else payoffs) - paid)[seat]
            assert experience.returns[row] == pytest.approx((payoffs - paid)[seat], abs=1e-4)
            following = later[1] if later else seen
            assert experience.next_observations[row].tolist() == following["observation"].tolist()
            assert experience.next_masks[row].tolist() == following["action_mask"].tolist()


def test_states_are_of_their_own_decisions_against_bots_in_later_rollouts_of_a_mix():
    collector = collector_for(EXPRESS, "random", num_envs=16, mix=("draw-2",), random_rules=1)
    first, _, third = collector.collect(), collector.collect(), collector.collect()
    for experience in (first, third):
        count = len(next(experience.by_table())[1]) + 20  # some of the second table's too
        hands = experience.states[:count, Layout(EXPRESS).size :][:, :56].unflatten(1, (2, 28))
        own = hands[torch.arange(count), experience.seats[:count]]
        assert torch.equal(own, experience.observations[:count, :28])
    assert set(third.games.tolist()) == set(range(15))
    at_random = (one.episodes[one.games >= 10].tolist() for one in (first, third))
    assert not set.intersection(*map(set, at_random))


def test_sums_ahead_make_returns_and_advantages():
    experience = collector_for(EXPRESS, episode="round", reward="points").collect(decay=0.5)
    ended = torch.isin(experience.episodes, experience.episodes[experience.done])
    ended &= experience.episodes < 16
    next_values = (experience.sum_ahead(experience.values, 1e-3) - experience.values) / 1e-3
    differences = experience.rewards + next_values - experience.values
    advantages = experience.sum_ahead(differences, 0.5)
    assert ended.sum() > 50
    torch.testing.assert_close(advantages[ended], experience.advantages[ended], atol=0.02, rtol=0)


def test_without_the_critic_returns_are_what_was_paid():
    experience = collector_for(EXPRESS, episode="round", reward="points").collect(critic=False)
    torch.testing.assert_close(experience.returns, experience.sum_ahead(experience.rewards))
    assert not experience.values.any()
    with_critic = collector_for(EXPRESS, episode="round", reward="points").collect()
    assert torch.equal(experience.critic_inputs, with_critic.critic_inputs)


@pytest.mark.parametrize("mix", [(), ("fives-3",)])
def test_what_is_assigned_or_changed_reaches_samples_and_minibatches(mix):
    experience = collector_for(EXPRESS, num_envs=64, mix=mix).collect()
    experience.place, experience.note = torch.arange(len(experience)), "kept"
    experience.advantages = -experience.returns
    experience.values.add_(100)
    experience.weights = torch.full((len(experience),), 2.0)
    for batch in experience.sample(0.5, torch.ones(len(experience))).minibatches():
        assert torch.equal(batch.actions, experience.actions[batch.place])
        assert torch.equal(batch.advantages, -batch.returns)
        assert (batch.note, batch.values.min() > 50) == ("kept", True)
        assert batch.weights.mean() == pytest.approx(2, rel=0.1)
    with pytest.raises(DominoesError, match=r"returns must be a tensor with .* rows"):
        experience.returns = torch.zeros(3)


@pytest.mark.parametrize("mix", [(), ("fives-3",)])
def test_assigned_observations_are_what_the_network_scores(mix):
    collector = collector_for(EXPRESS, mix=mix)
    experience, learner = collector.collect(), collector.learner
    experience.observations, experience.masks = experience.next_observations, experience.next_masks
    batch = next(experience.minibatches())
    assert torch.equal(learner.scores(batch) > -1e8, batch.next_masks)
    experience.observations = experience.observations / 2
    with pytest.raises(DominoesError, match="this is no observation"):
        learner.scores(experience)


def test_a_behaviour_sees_the_columns_that_it_names():
    seen = []

    def behaviour(first, second, episodes, seats, observations, games, other=None):
        seen.append(torch.column_stack([episodes, seats, games, observations, second]))
        return first.softmax(dim=1)

    experience = collector_for(EXPRESS, "heavy", episode="round").collect(behaviour)
    names = "episodes", "seats", "games", "observations", "masks"
    kept = torch.column_stack([getattr(experience, name) for name in names])
    assert {*map(tuple, kept.tolist())} <= {*map(tuple, torch.cat(seen).tolist())}
    assert len(experience) > sum(map(len, seen)) - 9


def test_moves_are_drawn_by_the_softmax():
    collector = collector_for(EXPRESS, num_envs=256)
    collector.learner.network.scorer[-2].weight.detach().mul_(3000)
    experience = collector.collect()
    surest, likeliest = experience.behaviour.max(dim=1)
    assert 0.6 < surest.mean() < 0.95
    assert abs((experience.actions == likeliest).float().mean() - surest.mean()) < 0.015


def test_stored_observations_are_scored_as_their_batch_is_and_foreign_ones_refused():
    collector = collector_for(EXPRESS)
    experience, learner = collector.collect(), collector.learner
    scores = learner.evaluate(experience.observations.to(torch.int8), experience.masks)
    assert scores.requires_grad
    assert torch.equal(scores, learner.scores(experience))
    with pytest.raises(DominoesError, match="this is no observation"):
        learner.evaluate(experience.observations + 90, experience.masks)
    with pytest.raises(DominoesError, match="does not work on a mix"):
        collector_for(EXPRESS, mix=("draw-2",)).learner.evaluate(experience.observations, None)
