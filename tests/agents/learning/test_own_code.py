"""A researcher's own network and algorithm, through the command and from Python."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from dominoes_agents import load_agent
from dominoes_agents.arena import run_arena
from dominoes_agents.cli import main
from dominoes_agents.learning import train
from dominoes_agents.networks.pytorch.weights import read_checkpoint
from dominoes_env import TABLES, DominoesError, Game, Layout
from helpers import contents
from training_helpers import SMALL_OPTIONS, TRAIN_PY, small, steps_of, torchrun

EXPRESS = TABLES["express-2"]
NETS = """
import torch
from torch import nn

class Tiny(nn.Module):
    def __init__(self, observation_size, num_actions, width=32):
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(observation_size, width), nn.ReLU(), nn.Linear(width, num_actions)
        )

    def forward(self, observations, masks):
        assert (observations.dtype, masks.dtype) == (torch.float32, torch.bool)
        return self.layers(observations.clamp(max=2))

class Awkward(Tiny):
    '''Tied, idle, frozen and lazy parameters, buffers, dropout and masking of its own.'''
    def __init__(self, observation_size, num_actions, rules):
        super().__init__(observation_size, num_actions)
        self.twin, self.idle = self.layers[0], nn.Linear(3, 3)
        self.frozen = nn.Parameter(torch.ones(num_actions), requires_grad=False)
        self.head = nn.Sequential(
            nn.BatchNorm1d(num_actions), nn.Dropout(0.1), nn.LazyLinear(rules.num_actions)
        )
        self.register_buffer("unsaved", torch.ones(1), persistent=False)

    def forward(self, observations, masks):
        scores = self.head(super().forward(observations, masks)) * self.frozen * self.unsaved
        return scores.masked_fill(~masks, -torch.inf)

class Raises(Tiny):
    def forward(self, observations, masks):
        return self.helper(observations)

    def helper(self, observations):
        return self.layers(observations[:, :5])

class Narrow(Tiny):
    def forward(self, observations, masks):
        return super().forward(observations, masks)[:, 0]

class Pair(Tiny):
    def forward(self, observations, masks):
        return super().forward(observations, masks), None

class NotANumber(Tiny):
    def forward(self, observations, masks):
        return super().forward(observations, masks) * torch.nan

class NoArguments(nn.Linear):
    def __init__(self):
        super().__init__(1, 1)

class Normed(nn.Module):
    def __init__(self, rules, num_actions, observation_size, bias=True, tag: str = "a"):
        super().__init__()
        self.tag = tag
        self.layer = nn.utils.weight_norm(nn.Linear(observation_size, num_actions, bias))

    def forward(self, observations, masks):
        return self.layer(observations)

class InPlace(Tiny):
    def forward(self, observations, masks):
        return super().forward(observations, masks).exp().neg_()

class Late(Tiny):
    calls = 0
    def forward(self, observations, masks):
        Late.calls += self.training
        assert Late.calls < 10, "too late"
        return super().forward(observations, masks)
"""
ALGOS = """
import torch

def reinforce(learner, collector, scale=1.0, note="none"):
    learner.state.setdefault("rollouts", torch.zeros(()))
    while True:
        for batch in collector.collect().minibatches():
            logs = batch.taken(learner.scores(batch).log_softmax(dim=1))
            learner.descend(-scale * (logs * batch.advantages).mean() + learner.critic_loss(batch))
        learner.state["rollouts"] += 1
        yield {"scale": scale}

def no_yield(learner, collector):
    collector.collect()

def idle(learner, collector):
    while True:
        yield {}

def ends(learner, collector):
    collector.collect()
    yield {}

def typo(learner, collector):
    yield {"mean": collector.collect().prizes.mean()}

def many_losses(learner, collector):
    yield learner.descend(learner.scores(collector.collect()))

def not_a_number(learner, collector):
    yield learner.descend(learner.scores(collector.collect()).sum() * torch.nan)

def counts(learner, collector):
    while True:
        collector.collect()
        learner.state["rollouts"] = learner.steps or torch.zeros(1)
        yield {}

def unnormalised(learner, collector):
    yield collector.collect(lambda scores, masks: masks.float())

def illegal(learner, collector):
    yield collector.collect(lambda scores, masks: torch.ones_like(scores))
"""


@pytest.fixture(autouse=True)
def _with_modules(folder):
    Path("nets.py").write_text(NETS)
    Path("algos.py").write_text(ALGOS)


def command(*words):
    main(["train", *SMALL_OPTIONS, *words])


def policy(run):
    return read_checkpoint(Path(run, "policy.safetensors"))


@pytest.mark.parametrize("algorithm", ["ppo", "dmc", "algos:reinforce"])
def test_a_plain_module_learns_under_any_algorithm(algorithm):
    command("--network=nets:Tiny", f"--algorithm={algorithm}", "--steps=120000", "--out=run")
    result = run_arena(["run,network=nets:Tiny", "random"], EXPRESS, 600).results[0]
    assert result.win_rate_ci[0] > 0.6


@pytest.mark.parametrize("history", [[], ["--history"], ["--history", "full"]])
def test_an_awkward_module_resumes_meets_its_past_and_guides_champion(history):
    command(
        "--network=nets:Awkward", *history, "--steps=1", "--opponents", "past", "self", "--out=run"
    )
    reached, before = steps_of("run"), policy("run")[1]
    main(
        ["train", "--resume=run", f"--steps={2 * reached}", "--network=nets:Awkward", "--matches=0"]
    )
    header, after = policy("run")
    assert (header.steps > reached, header.history) == (True, [False, True, "full"][len(history)])
    changed = {name.split(".")[1] for name in after if not torch.equal(before[name], after[name])}
    assert changed == {"layers", "twin", "head"}
    agent, view = (
        load_agent("run,network=nets:Awkward", EXPRESS),
        Game(EXPRESS, 0, leader=0).view(0),
    )
    assert agent.network.twin.in_features == Layout(EXPRESS, header.history).size
    assert agent.move_values(view) == agent.move_values(view)  # so dropout is off
    assert EXPRESS.move_of(agent(*view.observe(header.history).values())) == agent.choose(view)
    champion = load_agent("champion@4=run,network=nets:Awkward", EXPRESS)
    assert champion.choose(view) in view.legal_moves()


def test_two_processes_train_an_awkward_module_with_an_algorithm_of_ones_own():
    options = [
        "--network=nets:Awkward",
        "--algorithm=algos:reinforce",
        "--steps=12000",
        "--out=run",
    ]
    subprocess.run([sys.executable, *torchrun(), TRAIN_PY, *SMALL_OPTIONS, *options], check=True)
    assert read_checkpoint(Path("run/checkpoint.safetensors"))[1]["state.rollouts"] == 2


def test_options_come_from_a_config_or_follow_the_name_and_an_algorithms_state_resumes():
    Path("my.toml").write_text(
        'network = "nets:Tiny"\nalgorithm = "algos:reinforce"\n'
        "[network_options]\nwidth = 5\n[algorithm_options]\nscale = 2\nnote = 'kept'"
    )
    command("--config=my.toml", "--algorithm=algos:reinforce,scale=0.5", "--steps=1", "--out=run")
    stored = Path("run/config.toml").read_text()
    assert all(line in stored for line in ("scale = 0.5", 'note = "kept"', "width = 5"))
    code = "--algorithm=algos:reinforce", "--network=nets:Tiny"
    main(["train", "--resume=run", f"--steps={steps_of('run') + 1}", "--matches=0", *code])
    assert read_checkpoint(Path("run/checkpoint.safetensors"))[1]["state.rollouts"] == 2
    command("--start-from=run,network=nets:Tiny", "--rule=target=50", "--steps=1", "--out=next")
    assert load_agent("next,network=nets:Tiny", EXPRESS).network.layers[0].out_features == 5


@pytest.mark.filterwarnings("ignore:.*weight_norm")
def test_options_are_read_as_their_parameters_take_them_whatever_the_order():
    command("--network=nets:Normed,bias=no,tag=1", "--opponents=past", "--steps=1", "--out=run")
    network = load_agent("run,network=nets:Normed", EXPRESS).network
    assert (network.layer.bias, network.tag) == (None, "1")
    with pytest.raises(SystemExit, match=r"run has network_options = .* which cannot change"):
        command("--network=nets:Normed,tag=2", "--start-from=run", "--steps=1")


def test_from_python_the_class_and_the_function_themselves_will_do_and_a_seed_repeats():
    code = {"__name__": "__main__"}
    exec(NETS + ALGOS, code)
    config = small(network=code["Awkward"], algorithm=code["reinforce"], steps=1)
    state = torch.get_rng_state()
    for run in "ab":
        train(EXPRESS, config, run)
    assert torch.equal(state, torch.get_rng_state())
    torch.testing.assert_close(policy("a")[1], policy("b")[1], rtol=0, atol=0)
    assert train(EXPRESS, config, "a", resume=True).steps == steps_of("b")
    assert isinstance(load_agent("a", EXPRESS, network=code["Awkward"]).network, code["Awkward"])


def test_a_checkpoint_imports_nothing_and_says_what_to_type():
    command("--network=nets:Tiny", "--algorithm=algos:reinforce", "--steps=1", "--out=run")
    del sys.modules["nets"], sys.modules["algos"]
    for words in ("arena run heavy", "arena champion=run heavy", "train --start-from run"):
        with pytest.raises(SystemExit, match=r"name it: run.*,network=nets:Tiny"):
            main([*words.split(), "--variant=express"])
    assert not {"nets", "algos"} & sys.modules.keys()
    with pytest.raises(DominoesError, match="do not fit that network"):
        load_agent("run,network=nets:Awkward", EXPRESS)
    with pytest.raises(DominoesError, match="holds the built-in network"):
        load_agent("ppo,network=nets:Tiny", EXPRESS)
    assert "algos" not in sys.modules


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--network=nowhere:Net", "cannot load nowhere:Net: ModuleNotFoundError"),
        ("--network=Tiny", "'Tiny' is not a network, nor of the form module:attribute"),
        ("--network=nets:Tiny,depth=2", "nets:Tiny has no option 'depth'"),
        ("--network=nets:NoArguments", r"make nets:NoArguments\(observation_size, num_actions\)"),
        (
            "--network=nets:Raises",
            r"(?s)nets:Raises failed in forward.*in forward.*in helper[^/]*$",
        ),
        ("--network=nets:Narrow", r"nets:Narrow must return .* = \(3, 49\), but returned .*\(3,\)"),
        ("--network=nets:Pair", "nets:Pair must return a float tensor .* returned tuple"),
        ("--network=nets:NotANumber", "nets:NotANumber must give legal moves finite scores"),
        ("--history", "history and network_options are for a network of your own"),
        ("--algorithm=pop", "'pop' is not one of playouts, ppo, dmc"),
        ("--algorithm=algos:reinforce,rate=1", "algos:reinforce has no option 'rate'"),
        ("--algorithm=algos:no_yield", "algos:no_yield.* has no yield"),
        ("--algorithm=algos:idle", "algos:idle.* yielded without collecting"),
        (
            "--algorithm=algos:typo",
            r"(?s)algos:typo.*returns.*no 'prizes'.*algos.py, line \d+, in typo",
        ),
        ("--algorithm=algos:many_losses", "algos:many_losses must descend on one number"),
        ("--algorithm=algos:not_a_number", "algos:not_a_number's loss .* not finite"),
        ("--network=nets:InPlace", "the backward pass of nets:InPlace failed"),
        ("--algorithm=algos:unnormalised", "algos:unnormalised.* add up to 1"),
        ("--start-from=ppo,width=9", "start_from has no option 'width'"),
        ("--algorithm=algos:illegal", "a behaviour must give .* 0 for illegal moves"),
    ],
)
def test_code_that_fails_is_named_with_what_was_expected(options, message):
    with pytest.raises(SystemExit, match=message):
        command(options, "--steps=20000", "--out=run")
    assert not Path("run").exists()


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--network=nets:Late", "too late"),
        ("--algorithm=algos:ends", "ended"),
        ("--algorithm=algos:counts", "must be a tensor, not int"),
    ],
)
def test_a_late_failure_loses_nothing(option, message):
    with pytest.raises(SystemExit, match=message):
        command(option, "--steps=99999", "--out=run")
    assert steps_of("run") > 0
    before = contents("run")
    Path("nets.py").write_text("def broken(:")
    Path("algos.py").write_text("def broken(:")
    for name in ("nets", "algos"):
        sys.modules.pop(name, None)
    with pytest.raises(SystemExit, match=r"cannot load .*SyntaxError"):
        main(["train", "--resume=run", option])
    assert contents("run") == before


def test_a_network_plays_wherever_its_inputs_mean_the_same_and_results_say_so(capsys):
    main(["arena", "ppo", "counter", "--variant=express", "--rule=target=200", "--json=r.json"])
    written = json.loads(Path("r.json").read_text())
    assert written["results"][0]["win_rate_ci"][0] > 0.7
    assert written["trained_for"] == {"ppo": EXPRESS.to_dict()}
    assert "ppo was trained for express-2." in capsys.readouterr().out
    assert "trained_for" not in run_arena(["ppo", "heavy"], EXPRESS, 4).to_dict()


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"players": 3}, "players changes"),
        ({"max_pip": 7}, "max_pip changes"),
        ({"count_ends": True}, "count_ends changes"),
        ({"hand_size": 5}, "length of its history"),
    ],
)
def test_a_network_is_refused_where_they_do_not_with_the_reason(change, reason):
    train(EXPRESS, small(network="nets:Tiny", history=True, steps=1), "run")
    with pytest.raises(DominoesError, match=f"trained for express-2, not for .*{reason}"):
        load_agent("run,network=nets:Tiny", EXPRESS.replace(**change))
