"""What is given to an agent or the arena means what was typed, or is refused with the cause."""

import functools
from pathlib import Path

import numpy as np
import pytest

from dominoes_agents import load_agent
from dominoes_agents.arena import Arena, run_arena
from dominoes_agents.cli import main
from dominoes_agents.learning import Config
from dominoes_agents.support.option_syntax import keywords_for, split_options
from dominoes_env import TABLES, DominoesError, Layout, VectorEnv

DRAW = TABLES["draw-2"]


@pytest.fixture
def envs():
    envs = VectorEnv(DRAW, 16, seed=0)
    envs.reset()
    for _ in range(6):
        envs.step(envs.sample_actions())
    return envs


HIGHEST = Layout(DRAW).observation_space()["observation"].high


@pytest.mark.parametrize(
    "spoil",
    [
        lambda seen: seen / HIGHEST,
        lambda seen: (seen / HIGHEST).astype(np.int8),
        lambda seen: seen - seen.mean(axis=0),
        lambda seen: np.where(np.arange(seen.shape[1]) == 90, np.nan, seen),
        lambda seen: seen.astype(int) + 256,
        lambda seen: seen > 0,
        np.zeros_like,
    ],
)
def test_a_trained_agent_refuses_an_observation_that_was_tampered_with(envs, spoil):
    observations, masks = envs.views().observe()
    with pytest.raises(DominoesError, match="not normalised, clipped or NaN"):
        load_agent("ppo", DRAW)(spoil(observations), masks)


def test_a_trained_agent_takes_the_same_numbers_in_any_type_but_no_additive_mask(envs):
    agent, (observations, masks) = load_agent("ppo", DRAW), envs.views().observe("full")
    expected = agent.act(envs.views())
    assert np.array_equal(agent(observations.astype(np.float32), masks > 0), expected)
    assert np.array_equal(agent(observations.tolist(), masks.astype(float)), expected)
    with pytest.raises(DominoesError, match="a mask must hold 1"):
        agent(observations, np.where(masks, 0, -np.inf))


class Model:
    def __init__(self, history):
        self.history = history

    def act(self, observations, masks, unused=None):
        self.seen = observations
        return masks.argmax(axis=1)


@pytest.mark.parametrize("wrap", [lambda method: method, lambda m: functools.partial(m, unused=1)])
@pytest.mark.parametrize(
    ("given", "meant"),
    [
        (True, True),
        (1, True),
        ("full", "full"),
        ("false", False),
        ([0.9, 0.5], False),
        (4, False),
        ("log.txt", False),
    ],
)
def test_history_is_read_from_a_methods_object(envs, wrap, given, meant):
    model = Model(given)
    load_agent(wrap(model.act), DRAW).act(envs.views())
    assert np.array_equal(model.seen, envs.views().observe(meant)[0])


def test_false_as_text_is_false():
    assert load_agent("ppo", DRAW, greedy="False").greedy is False
    assert load_agent("champion", DRAW, weigh_deals="no").weigh_deals is False
    with pytest.raises(DominoesError, match="greedy must be true or false, not 'maybe'"):
        load_agent("ppo", DRAW, greedy="maybe")


def test_a_mapping_gives_the_arena_agents_and_their_names():
    arena = Arena({"random": "counter", "counter": "random"}, DRAW, 20)
    [block] = arena.play()
    [result] = arena.standings().results
    assert (result.agent, result.opponent) == ("random", "counter") == (*block.record(0)["agents"],)
    assert result.win_rate == run_arena(["counter", "random"], DRAW, 20).results[0].win_rate > 0.9


def test_names_may_have_any_letter_case(capsys):
    printed = []
    for words in (
        "ARENA PPO Search@2 Heavy --variant Express --rule Max_Rounds=9 --matches 4",
        "arena ppo search@2 heavy --variant express --rule max_rounds=9 --matches 4",
    ):
        main(words.split())
        printed.append(capsys.readouterr().out)
    assert printed[0] == printed[1]


@pytest.mark.parametrize("name", ["cls", "self"])
def test_a_rule_named_like_a_python_argument_is_just_unknown(name):
    with pytest.raises(SystemExit, match=f"unknown key '{name}'"):
        main(["arena", "tips", "heavy", "--rule", f"{name}=1"])
    with pytest.raises(DominoesError, match=f"unknown key '{name}'"):
        DRAW.replace(**{name: 1})


def test_a_number_in_quotes_is_a_number_where_the_default_is_one():
    def code(share=0.3, depth=1, careful=True, tag="a"): ...

    quoted = {"share": "0.4", "depth": "auto", "careful": "false", "tag": "7"}
    meant = {"share": 0.4, "depth": "auto", "careful": False, "tag": "7"}
    assert keywords_for(code, "code", quoted) == meant


@pytest.mark.parametrize(
    ("name", "parts"),
    [
        ("counter,label=run", ("counter", {"label": "run"})),
        ("champion,policy=run", ("champion", {"policy": "run"})),
        ("champion=run,samples=2", ("champion=run", {"samples": "2"})),
        ("run,lr=1", ("run,lr=1", {})),
        ("champion=run,lr=1,samples=2", ("champion=run,lr=1", {"samples": "2"})),
    ],
)
def test_a_folder_may_be_an_options_value_or_have_a_comma(tmp_path, monkeypatch, name, parts):
    monkeypatch.chdir(tmp_path)
    for folder in ("run", "run,lr=1"):
        (tmp_path / folder).mkdir()
    assert split_options(name) == parts


def test_a_config_can_be_a_key():
    configs = {Config(), Config(), Config(algorithm_options={"share": 1})}
    assert len(configs) == 2


@pytest.mark.usefixtures("folder")
def test_a_file_in_place_of_a_module_is_pointed_out():
    Path("mine.py").write_text("agent = None")
    with pytest.raises(DominoesError, match=r"without its \.py: mine:agent"):
        load_agent("mine.py:agent", DRAW)
