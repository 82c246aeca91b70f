"""Training with the games on a GPU: an emulated one, and a real one where there is any."""

import dataclasses
from pathlib import Path

import pytest
import torch
from torch import nn

from dominoes_agents import Agent, load_agent
from dominoes_agents.arena import run_arena
from dominoes_agents.learning import Config, Learner, MoveEncoder, train
from dominoes_agents.learning.config import GPU_DEFAULTS
from dominoes_agents.networks.pytorch import players
from dominoes_agents.networks.pytorch.devices import KERNEL_DEVICES
from dominoes_env import ALL_TABLES
from placement import Placement
from training_helpers import config_in, small, steps_of

pytestmark = pytest.mark.usefixtures("folder")
EXPRESS = ALL_TABLES["express-2"]
AS_ON_THE_CPU = {name: getattr(Config(), name) for name in GPU_DEFAULTS}


class Plain(nn.Sequential):
    def __init__(self, observation_size, num_actions):
        layers = nn.Linear(observation_size, 32), nn.BatchNorm1d(32), nn.ReLU()
        super().__init__(*layers, nn.Linear(32, num_actions))

    def forward(self, observations, masks):
        return super().forward(observations.clamp(max=1))


class Encoded(nn.Module):
    def __init__(self, observation_size, num_actions, rules):
        super().__init__()
        self.encoder = MoveEncoder(rules)
        self.scorer = nn.Linear(self.encoder.width, 1)

    def forward(self, observations, masks):
        scores = self.scorer(self.encoder(observations, masks))
        return scores.new_zeros(masks.shape).masked_scatter(masks, scores)


class Recurrent(nn.Module):
    def __init__(self, observation_size, num_actions):
        super().__init__()
        self.gru = nn.GRU(observation_size, num_actions, num_layers=2, dropout=0.5)

    def forward(self, observations, masks):
        assert self.gru.training == torch.is_grad_enabled(), "as cuDNN needs it"
        assert not (self.gru.training and self.gru.dropout)
        return self.gru(observations[None].clamp(max=1))[0][0]


class FirstMove(Agent):
    def act(self, views):
        return views.observe()[1].argmax(axis=1)


def doubles_pay(step):
    return 0.1 * step.is_double[:, None] * step.mover_side


def every_column(learner, collector):
    while True:
        experience = collector.collect(lambda scores, masks, seats, games: scores.softmax(dim=1))
        experience.rewards += experience.hands[:, 1].sum(dim=1) + experience.states[:, 0]
        experience.ahead = experience.sum_ahead(experience.rewards)
        for batch in experience.where(~experience.done).minibatches():
            ahead = learner.evaluate(batch.next_observations, batch.next_masks).amax(dim=1)
            errors = learner.taken_scores(batch) - batch.ahead - ahead.detach() - batch.returns
            learner.descend(errors.square().mean() + learner.critic_loss(batch))
        yield


POOLS = {"opponents": ("self", "past", "counter", "ppo,greedy=false"), "partners": ("self", "tips")}
RUNS = {
    "ppo": POOLS,
    "dmc": {"algorithm": "dmc", "optimiser": "adam", "episode": "round", "reward": "points"},
    "playouts": {"algorithm": "playouts,choices=2", "shaping": doubles_pay, **POOLS},
    "a stand-in player": {"algorithm": "playouts,player=ppo", "episode": "round", "reward": "win"},
    "a mix": {"mix": ("fives-3",), "random_rules": 1, "opponents": ("self", "past", "generalist")},
    "fine-tuning": {"start_from": "generalist", "bfloat16": True},
    "an own network": {"network": Plain, "history": True, "opponents": ("self", "past")},
    "an own encoder": {"network": Encoded, "algorithm": "playouts", "optimiser": torch.optim.AdamW},
    "a recurrent network": {"network": Recurrent},
    "an own algorithm": {"algorithm": every_column},
    "an agent on the CPU": {"opponents": (FirstMove("first", ALL_TABLES["express-pairs"]),)},
    "distillation": {"algorithm": "dominoes_agents.learning.distil:iterations,teacher=ppo"},
    "fictitious play": {"algorithm": "examples.own.fictitious_play:iterations,batch=32"},
}
each_run = pytest.mark.parametrize("settings", RUNS.values(), ids=RUNS)


def train_briefly(device, settings):
    config = small(device=device, steps=1200, rollout_steps=16, **settings)
    learner = train("express-pairs", config, "run")
    first, last = (next(iter(learner.snapshots[at].values())) for at in (0, -1))
    assert not torch.equal(first, last)


@each_run
def test_no_tensor_is_on_the_wrong_device(emulated_gpu, settings):
    with Placement():
        train_briefly("cpu", settings)
    assert emulated_gpu


@pytest.mark.gpu
@each_run
def test_it_trains_on_a_real_gpu(settings):
    train_briefly("cuda", settings)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda ours: ours + torch.ones(2),
        lambda ours: ours + torch.from_numpy(ours.cpu().numpy()),
        lambda ours: ours.numpy(),
        lambda ours: nn.Linear(2, 1)(ours),
        lambda ours: torch.rand(2, generator=torch.Generator(ours.device)),
    ],
)
def test_the_check_of_devices_notices_a_mistake(mistake):
    with Placement(), pytest.raises(RuntimeError, match="GPU"):
        mistake(torch.ones(2, device="cpu"))


@pytest.mark.parametrize("settings", [{}, {"network": Plain}])
def test_the_host_does_not_wait_while_the_games_are_stepped(emulated_gpu, settings):
    def rivals(rules):
        return [None, load_agent("counter", rules), load_agent("ppo", rules)]

    waits = []
    for steps in (8, 8, 24):  # the first uploads the constants
        with Placement() as placement:
            config = small(rollout_steps=steps, **settings)
            collector = Learner(EXPRESS, config).collector(0, rivals)
            placement.waits.clear()
            collector.collect()
        waits.append(placement.waits)
    assert waits[1] == waits[2]
    assert 0 < waits[1].total() < 16


@pytest.mark.parametrize(("settings", "most"), [({}, 1), ({"network": Plain}, 0)])
def test_a_gradient_step_waits_only_to_count_the_built_in_networks_moves(
    emulated_gpu, settings, most
):
    with Placement() as placement:
        learner = Learner(EXPRESS, small(**settings))
        for batch in learner.collector(0).collect().minibatches():
            placement.waits.clear()
            learner.descend(learner.taken_scores(batch).mean() + learner.critic_loss(batch))
    assert placement.waits.total() == most


@pytest.mark.parametrize("table", ["express-pairs", "fives-3"])
def test_a_rollout_is_the_same_as_on_the_cpu(each_gpu, monkeypatch, table):
    def first_legal(scores, masks):
        return nn.functional.one_hot(masks.byte().argmax(dim=1), masks.shape[1])

    def rollout(device):
        config = small(device=device, shaping=doubles_pay, **AS_ON_THE_CPU)
        collector = Learner(ALL_TABLES[table], config).collector(
            0, lambda rules: [None, *(load_agent(bot, rules, 0) for bot in ("counter", "tips"))]
        )
        experience = collector.collect(first_legal, decay=0.5)
        columns = {name: getattr(experience, name) for name in type(experience).__annotations__}
        return {name: column.cpu() for name, column in columns.items()}

    monkeypatch.setattr(players, "_SPARE_ROOM", 10)  # so that no game ever waits
    on_gpu = rollout(each_gpu)
    monkeypatch.delitem(KERNEL_DEVICES, "cpu", raising=False)
    torch.testing.assert_close(on_gpu, rollout("cpu"), atol=1e-4, rtol=1e-4)


def test_a_game_whose_moves_find_no_room_waits_and_loses_nothing(each_gpu, monkeypatch):
    monkeypatch.setattr(players, "_SPARE_ROOM", 0.05)
    config = small(device=each_gpu, rollout_steps=200, episode="round", reward="points")
    collector = Learner(EXPRESS, config).collector(0)
    best = lambda scores, masks: nn.functional.one_hot(scores.argmax(dim=1), masks.shape[1])  # noqa: E731
    experience = collector.collect(best, critic=False)
    assert 1000 < len(experience) < 0.8 * 200 * config.num_envs
    assert experience.taken(experience.masks).all()
    early = experience.where(experience.episodes < 8)
    torch.testing.assert_close(early.taken(early.play_out(early.masks)), early.returns)


@pytest.mark.parametrize("algorithm", ["ppo", "playouts"])
def test_it_learns(each_gpu, algorithm):
    config = small(device=each_gpu, algorithm=algorithm, steps=50_000, **AS_ON_THE_CPU)
    agent = train(EXPRESS, config).agent()
    assert run_arena([agent, "heavy"], EXPRESS, 400, seed=1).results[0].win_rate > 0.62


def test_a_checkpoint_moves_between_devices(each_gpu, monkeypatch):
    settings = {"opponents": ("self", "past"), "optimiser": torch.optim.AdamW, "rollout_steps": 16}
    on_gpu = train(EXPRESS, small(device=each_gpu, steps=1, **settings), "run")
    with monkeypatch.context() as patch:
        patch.delitem(KERNEL_DEVICES, "cpu", raising=False)
        config = small(steps=steps_of("run") + 1, **settings)
        on_cpu = train(EXPRESS, config, "run", resume=True)
    config = small(device=each_gpu, steps=steps_of("run") + 1, **settings)
    again = train(EXPRESS, config, "run", resume=True)
    assert on_gpu.steps < on_cpu.steps < again.steps
    assert again.optimiser.state()["own.policy.scorer.0.weight.step"] == 3 * config.minibatches


def test_the_defaults_suit_the_device_and_what_is_given_stands():
    for device in ("cuda", "cuda:1", torch.device("cuda")):
        assert vars(Config(device=device)).items() >= GPU_DEFAULTS.items()
    assert Config().updated(device="cuda").num_envs == GPU_DEFAULTS["num_envs"]
    few = Config(device="cuda", num_envs=Config().num_envs)
    assert few.num_envs == dataclasses.replace(few, seed=1).num_envs == Config().num_envs
    for device in ("cpu", "cuda"):
        assert dataclasses.replace(Config(device=device), network=Plain, device="cuda").network


def test_a_run_that_began_with_a_gpus_defaults_keeps_them_on_the_cpu():
    begun = {"hidden": (8,), "critic_hidden": (8,), "learning_rate": 0.001, "rollout_steps": 8}
    train(EXPRESS, small(steps=1, **begun), "run")
    train(EXPRESS, small(steps=steps_of("run") + 1), "run", resume=True)
    assert vars(config_in(Path("run/config.toml"))[0]).items() >= begun.items()
