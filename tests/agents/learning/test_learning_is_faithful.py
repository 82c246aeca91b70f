"""What a run learns from, and what it logs, is what happened in its rollouts."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch import nn

from dominoes_agents import load_agent
from dominoes_agents.learning import Learner, train
from dominoes_env import ALL_TABLES, DominoesError
from examples.own import fictitious_play
from training_helpers import small, steps_of

pytestmark = pytest.mark.usefixtures("folder")
EXPRESS = ALL_TABLES["express-2"]


def collected(decay=0.5, **settings):
    learner = Learner(EXPRESS, small(**settings))
    return learner.collector(0).collect(decay=decay)


def add_by_assignment(experience, bonus):
    experience.rewards = experience.rewards + bonus


def add_in_place(experience, bonus):
    experience.rewards.add_(bonus)


def add_after_reading(experience, bonus):
    assert experience.advantages.shape == experience.returns.shape
    experience.rewards += bonus / 2
    assert experience.returns.isfinite().all()
    experience.rewards[:] += bonus / 2


@pytest.mark.parametrize("add", [add_by_assignment, add_in_place, add_after_reading])
def test_a_change_to_the_rewards_reaches_returns_and_advantages_and_their_minibatches(add):
    plain, shaped = collected(reward="points"), collected(reward="points")
    add(shaped, bonus := (plain.actions % 3).float())
    shaped.expected = plain.returns + plain.sum_ahead(bonus, 0.5)
    for batch in (*shaped.minibatches(), shaped):
        torch.testing.assert_close(batch.returns, batch.expected)
        torch.testing.assert_close(batch.advantages, batch.expected - batch.values)


def test_a_bonus_counts_only_for_its_own_round_as_the_default_reward_does():
    plain, shaped = collected(decay=1), collected(decay=1)
    shaped.rewards += 1
    later_decisions = (shaped.returns - plain.returns).round()
    assert (later_decisions.min(), later_decisions.max()) == (1, EXPRESS.hand_size)


def test_in_a_mix_a_bonus_is_scaled_as_its_tables_advantages_are():
    plain, shaped = collected(mix="fives-2"), collected(mix="fives-2")
    shaped.rewards += 1
    scales = plain.advantages / (plain.returns - plain.values)
    expected = scales * (shaped.returns - plain.values)
    torch.testing.assert_close(shaped.advantages, expected, rtol=1e-3, atol=1e-3)


def test_returns_that_are_assigned_after_the_rewards_do_not_get_the_change_twice():
    experience = collected()
    experience.rewards += 1
    experience.returns = own = experience.sum_ahead(experience.rewards)
    assert torch.equal(experience.returns, own)


class Layered(nn.Sequential):
    def __init__(self, observation_size, num_actions, layer):
        layers = {"dropout": nn.Dropout(0.2), "norm": nn.BatchNorm1d(32), "none": nn.Identity()}
        hidden = nn.Linear(observation_size, 32), layers[layer], nn.ReLU()
        super().__init__(*hidden, nn.Linear(32, num_actions))

    def forward(self, observations, masks):
        return super().forward(observations.clamp(max=2))


def layered(layer, **settings):
    return small(network=Layered, network_options={"layer": layer}, **settings)


@pytest.mark.parametrize("layer", ["dropout", "norm"])
def test_every_ratio_is_one_before_the_first_step_on_each_rollout(layer):
    errors = []

    def checked(learner, collector):
        while True:
            experience = collector.collect()
            for batch in experience.minibatches():
                ratios = batch.taken(learner.scores(batch).softmax(dim=1)) / batch.chances
                errors.append((ratios - 1).abs().max().item())
            learner.descend(learner.taken_scores(experience).mean())
            yield

    learner = train(EXPRESS, layered(layer, algorithm=checked), "run")
    assert len(errors) >= 8
    assert max(errors) < 1e-4
    if layer == "norm":
        assert learner.network[1].running_mean.any()


@pytest.mark.parametrize("algorithm", ["playouts", "dmc"])
def test_an_algorithm_that_takes_no_ratio_learns_with_dropout(algorithm):
    learnt = [
        train(EXPRESS, layered(layer, algorithm=algorithm, steps=1), layer).network[0].weight
        for layer in ("dropout", "none")
    ]
    assert not torch.equal(*learnt)


@pytest.mark.parametrize("algorithm", ["playouts", "ppo", "dmc"])
def test_a_logged_loss_is_the_mean_over_the_rollouts_minibatches(algorithm, monkeypatch):
    losses, critic_loss = [], Learner.critic_loss

    def noted(learner, batch):
        losses.append(critic_loss(learner, batch))
        return losses[-1]

    def check(learner):
        assert len(losses) == 4
        assert learner.metrics["train/critic_loss"] == pytest.approx(sum(losses).item() / 4)
        losses.clear()

    monkeypatch.setattr(Learner, "critic_loss", noted)
    train(EXPRESS, small(algorithm=algorithm), "run", report=check)


def draws_from_torch(learner, collector):
    while True:
        for batch in collector.collect().minibatches():
            learner.descend((learner.taken_scores(batch) * torch.randn(len(batch))).mean())
        yield


@pytest.mark.parametrize("algorithm", ["playouts", fictitious_play.iterations, draws_from_torch])
def test_runs_in_two_threads_learn_what_each_learns_alone(algorithm):
    in_step, before = threading.Barrier(2, timeout=120), torch.get_rng_state()

    def weights(name, seed, wait=lambda: None):
        config = small(algorithm=algorithm, seed=seed, rollout_steps=16, steps=1800)
        learner = train(EXPRESS, config, name, report=lambda one: one.progress == 1 or wait())
        return learner.network.scorer[0].weight.tolist()

    with ThreadPoolExecutor(2) as threads:
        together = list(threads.map(weights, "ab", (1, 1), [in_step.wait] * 2))
    assert together == [weights("alone", 1)] * 2
    assert torch.equal(torch.get_rng_state(), before)


class PartlyCompiled(Layered):
    compiles = True

    def __init__(self, observation_size, num_actions):
        super().__init__(observation_size, num_actions, "none")
        if self.compiles:
            self[0] = torch.compile(self[0], backend="eager")


@pytest.mark.parametrize("compiled_first", [True, False])
def test_weights_move_between_a_compiled_network_and_a_plain_one(compiled_first, monkeypatch):
    monkeypatch.setattr(PartlyCompiled, "compiles", compiled_first)
    config = small(network=PartlyCompiled, steps=1, opponents=("self", "past"))
    trained = train(EXPRESS, config, "run").network[0].weight
    monkeypatch.setattr(PartlyCompiled, "compiles", not compiled_first)
    loaded = load_agent("run", EXPRESS, network=PartlyCompiled).network
    assert torch.equal(loaded[0].weight, trained)
    resumed = train(EXPRESS, config.updated(steps=steps_of("run") + 1), "run", resume=True)
    assert resumed.optimiser.state()["adam.policy.0.bias.step"] == 2 * config.minibatches


def test_a_lazy_module_is_refused_with_what_to_do():
    with pytest.raises(DominoesError, match=r"head has a lazy layer .* Call that layer once"):
        Learner(EXPRESS, small()).add_module("head", nn.LazyLinear(1))
