"""Gradient steps on worked numbers, and the state that outlives a run."""

import copy
import math
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest
import safetensors
import torch
from torch import nn

from dominoes_agents import load_agent
from dominoes_agents.learning import Learner, config, distil, dmc, ppo, train
from dominoes_agents.learning.optim.optimiser import Optimiser
from dominoes_agents.learning.run.saving import restore
from dominoes_agents.networks.pytorch.weights import read_checkpoint, write_checkpoint
from dominoes_env import ALL_TABLES, DominoesError, Rules, VectorEnv
from training_helpers import config_in, small, steps_of

pytestmark = pytest.mark.usefixtures("folder")
EXPRESS = ALL_TABLES["express-2"]


def test_ppo_clips_its_ratios_and_weighs_its_sample():
    """Four decisions, whose moves now have a chance of a half."""
    scores = torch.zeros(4, 2, requires_grad=True)
    batch = SimpleNamespace(
        chances=torch.tensor([0.25, 0.25, 1.0, 1.0]),
        advantages=torch.tensor([1.0, -1.0, 1.0, -1.0]),
        weights=torch.tensor([1.0, 2.0, 3.0, 4.0]),
        taken=lambda table: table[:, 0],
    )
    batch.sample, batch.minibatches = lambda *_: batch, lambda: [batch]
    metrics = {}
    learner = SimpleNamespace(
        config=small(clip=0.2),
        record=lambda **numbers: metrics.update({key: one.item() for key, one in numbers.items()}),
        scores=lambda _: scores,
        anneal=lambda *_: 0.1,
        critic_loss=lambda _: torch.tensor(0.0),
        descend=torch.Tensor.backward,
    )
    next(ppo.iterations(learner, SimpleNamespace(collect=lambda decay: batch)))
    assert metrics["policy_loss"] == pytest.approx(-(1 * 1.2 - 2 * 2 + 3 * 0.5 - 4 * 0.8) / 4)
    assert metrics["entropy"] == pytest.approx(2.5 * math.log(2))
    # A ratio's slope is half of it, and one that was clipped has none.
    assert scores.grad[:, 0].tolist() == pytest.approx([0, 2 * 1 / 4, -3 * 0.25 / 4, 0])


def test_ppos_entropy_bonus_evens_out_the_policy():
    entropies = [
        train(EXPRESS, small(entropy=bonus, final_entropy=bonus, steps=30_000)).metrics
        for bonus in (0, 1)
    ]
    assert entropies[1]["train/entropy"] > entropies[0]["train/entropy"] + 0.1


@pytest.mark.parametrize(("progress", "epsilon"), [(0, 0.3), (0.5, 0.2), (1, 0.1)])
def test_dmcs_exploration_goes_from_epsilon_to_final_epsilon(progress, epsilon):
    learner = Learner(EXPRESS, small(algorithm="dmc", epsilon=0.3, final_epsilon=0.1), "values")
    learner.steps, collector, played = progress * learner.config.steps, learner.collector(0), []

    def collect(behaviour):
        played.append(collector.collect(behaviour))
        return played[-1]

    next(dmc.iterations(learner, SimpleNamespace(collect=collect)))
    behaviour, masks = played[0].behaviour, played[0].masks
    least = behaviour.masked_fill(~masks, 1).amin(dim=1)
    assert (least * masks.sum(dim=1)).median() == pytest.approx(epsilon)


@pytest.mark.parametrize("temperature", [1.0, 3.0])
def test_distillation_teaches_the_teachers_softened_probabilities(temperature):
    learner = Learner(EXPRESS, small(minibatches=1))
    experience = learner.collector(0).collect()
    scores = torch.zeros(experience.masks.shape, requires_grad=True)
    learner.scores, learner.descend = lambda _: scores, torch.Tensor.backward
    collector = SimpleNamespace(collect=lambda **_: experience)
    next(distil.iterations(learner, collector, "ppo", temperature))
    taught = 1 / 49 - scores.grad * len(experience)
    _, observations, masks = next(experience.by_table())
    logits = load_agent("ppo", EXPRESS).policy.scores(observations.numpy(), masks.numpy())
    powers = torch.from_numpy(logits).softmax(dim=1).double() ** (1 / temperature)
    expected = (powers / powers.sum(dim=1, keepdim=True)).float()
    torch.testing.assert_close(taught, expected, atol=1e-3, rtol=0)


def test_vectors_and_embeddings_take_adams_steps_and_a_long_gradient_is_clipped():
    ours = nn.ModuleDict({"table": nn.Embedding(5, 3, sparse=True), "norm": nn.LayerNorm(3)})
    theirs, unused_row = copy.deepcopy(ours), ours.table.weight[4].clone()
    theirs.table.sparse = False
    optimiser, adam = (
        Optimiser("muon", max_grad_norm=0.5),
        torch.optim.Adam(theirs.parameters(), 0.05),
    )
    optimiser.add("module", ours, 0.1)
    for scale in (0.01, 9.0, 0.02):
        optimiser.forget_gradients(), adam.zero_grad()
        for module in (ours, theirs):
            (scale * module.norm(module.table(torch.tensor([0, 2])))[:, 0].sum()).backward()
        length = nn.utils.clip_grad_norm_(theirs.parameters(), 0.5)
        assert optimiser.step(factor=0.5) == pytest.approx(length.item())
        adam.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), atol=1e-4, rtol=0)
    assert torch.equal(ours.table.weight[4], unused_row)


class Two(nn.Module):
    order = "first", "second"

    def __init__(self, observation_size, num_actions):
        super().__init__()
        shapes = {"first": (observation_size, 8), "second": (8, num_actions)}
        for name in self.order:
            setattr(self, name, nn.Linear(*shapes[name]))

    def forward(self, observations, masks):
        return self.second(self.first(observations.clamp(max=2)).relu())


def restored(settings):
    restore(learner := Learner(EXPRESS, settings), Path("run/checkpoint.safetensors"))
    return learner


def test_a_network_whose_layers_were_reordered_resumes_with_its_own_state(monkeypatch):
    before = train(EXPRESS, settings := small(network=Two, steps=1), "run").optimiser.state()
    monkeypatch.setattr(Two, "order", ("second", "first"))
    torch.testing.assert_close(restored(settings).optimiser.state(), before, rtol=0, atol=0)


def test_a_file_that_went_by_position_is_read_by_name_or_refused_if_the_order_changed(monkeypatch):
    before = train(EXPRESS, settings := small(network=Two, steps=1), "run").optimiser.state()
    header, tensors = read_checkpoint(path := Path("run/checkpoint.safetensors"))
    for optimiser in ("muon", "adam"):
        names = dict.fromkeys(key.rpartition(".")[0] for key in before if key.startswith(optimiser))
        for number, name in enumerate(names):
            for key in [key for key in tensors if key.startswith(f"{name}.")]:
                tensors[key.replace(name, f"{optimiser}.{number}")] = tensors.pop(key)
    write_checkpoint(path, header.model_copy(update={"named_optimisers": False}), tensors)
    torch.testing.assert_close(restored(settings).optimiser.state(), before, rtol=0, atol=0)
    monkeypatch.setattr(Two, "order", ("second", "first"))
    with pytest.raises(DominoesError, match=r"shape \(8, 158\) for muon.policy.second.*reordered"):
        restored(settings)


@pytest.mark.parametrize("name", ["run-1", "run-2"])
def test_a_released_run_keeps_all_its_optimisers_state(name):
    shutil.copytree(Path(__file__).parents[2] / "stored" / name, "run")
    settings, rules = config_in(Path("run/config.toml"))
    learner = Learner(Rules.preset(**rules), settings)
    restore(learner, Path("run/checkpoint.safetensors"))
    stored = read_checkpoint(Path("run/checkpoint.safetensors"))[1]
    expected = [one.tolist() for key, one in stored.items() if key.startswith(("muon", "adam"))]
    kept = [one.tolist() for one in learner.optimiser.state().values()]
    assert sorted(map(str, kept)) == sorted(map(str, expected))


def with_a_module(learner, collector, width=1):
    module = learner.add_module("extra", nn.Linear(1, width), learning_rate=0.5)
    learner.state["at_start"] = module.bias.detach().clone()
    while True:
        collector.collect(critic=False)
        learner.descend((module.bias - 9).square().sum())
        yield {}


def test_an_added_module_is_trained_kept_and_brought_back():
    settings = {"algorithm": with_a_module, "evaluations": 2}
    first = train(EXPRESS, small(steps=1, **settings), "run")
    bias = first.modules.tensors()["module.extra.bias"]
    assert (bias - first.state["at_start"]).item() == pytest.approx(0.5)
    train(EXPRESS, small(steps=1, **settings), "run", resume=True)  # it is over: nothing is added
    second = train(EXPRESS, small(steps=steps_of("run") + 1, **settings), "run", resume=True)
    assert torch.equal(second.state["at_start"], bias)
    assert second.optimiser.state()["adam.module.extra.bias.step"] == 2
    with pytest.raises(DominoesError, match="there is a module extra already"):
        second.add_module("extra", nn.Linear(1, 1))
    with pytest.raises(DominoesError, match=r"shape \(1, 1\) for module.extra.weight"):
        restored(small(**settings)).add_module("extra", nn.Linear(1, 2))


def test_a_sparse_tensor_in_the_state_is_named():
    def sparse(learner, collector):
        learner.state["visits"] = torch.eye(2).to_sparse()
        yield {"decisions": len(collector.collect())}

    with pytest.raises(DominoesError, match=r"learner.state\['visits'\] must be a dense tensor"):
        train(EXPRESS, small(algorithm=sparse), "run")


@pytest.mark.parametrize(
    ("reward", "unit"), [(None, "gain in the chance to win"), ("points", "gain in points")]
)
def test_a_third_algorithm_that_trains_values_reloads_as_values(monkeypatch, reward, unit):
    monkeypatch.setitem(config.ALGORITHMS, "third", f"{dmc.__name__}:iterations")
    train(EXPRESS, small(algorithm="third", reward=reward, steps=1), "run")
    assert load_agent("run", EXPRESS).value_name == unit
    with safetensors.safe_open("run/policy.safetensors", "np") as file:
        assert (file.metadata()["encoder"], file.metadata()["scores"]) == ("1", "values")


def test_an_older_mix_learns_a_later_rule_through_a_trait_of_its_own():
    older = str(Path(__file__).parents[2] / "stored" / "mixed-2.safetensors")
    rules = EXPRESS.replace(block_points="difference")
    envs = VectorEnv(rules, 16, seed=0)
    envs.reset()
    settings = {"start_from": older, "mix": ("express-2",), "steps": 1, "rollout_steps": 16}
    train(rules, small(learning_rate=1e-9, **settings), "still")
    train(rules, small(**settings), "run")
    assert read_checkpoint(Path("run"))[0].traits == ("block_points=difference",)
    shipped, still = (
        load_agent(one, rules).network_scores(envs.views()) for one in (older, "still")
    )
    assert still == pytest.approx(shipped, abs=1e-3)
    for name, differs in ((older, False), ("run", True)):
        plain, other = (dict(load_agent(name, one).named_weights()) for one in (EXPRESS, rules))
        assert (plain["scorer.0.bias"] != other["scorer.0.bias"]).any() == differs


class Normed(nn.Module):
    def __init__(self, observation_size, num_actions):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(7, 4), nn.BatchNorm1d(4), nn.Linear(4, 1))

    def forward(self, observations, masks):
        return self.layers(observations[:, :7]) * torch.arange(masks.shape[1])


def test_batch_norm_takes_a_mix_that_leaves_tables_one_row_or_none():
    settings = small(network=Normed, random_rules=15, num_envs=16, rollout_steps=8, minibatches=8)
    learner = Learner(EXPRESS, settings)
    sizes = set()
    for batch in learner.collector(0).collect().minibatches():
        sizes |= {len(masks) for _, _, masks in batch.by_table()}
        assert learner.scores(batch).shape == batch.masks.shape
    assert sizes > {0, 1}
