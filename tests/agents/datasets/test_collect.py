"""`collect` gives what the PettingZoo environment would, as a function and as a command."""

import json
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

import dominoes_env
from agent_helpers import ByAction, by_action
from dominoes_agents import AgentError, collect, load_agent
from dominoes_agents.cli import main
from dominoes_env import ALL_TABLES, DominoesError, Rules, VectorEnv

STORED = Path(__file__).parents[2] / "stored"
EXPRESS = ALL_TABLES["express-2"]


def replay(data, rules, **options):
    """The arrays that the environment gives for a dataset's actions, one decision at a time."""
    skip_forced = options.pop("skip_forced", False)
    env, actions, rows = dominoes_env.env(rules, **options), iter(data.actions), []
    for episode in range(data.episodes[-1] + 1):
        env.reset(seed=None if episode else data.metadata["deal_seed"])
        latest = {}
        for name in env.agent_iter():
            seen, reward, terminated, truncated, _ = env.last()
            seat, mask, is_over = int(name[-1]), seen["action_mask"], terminated or truncated
            if name in latest:
                latest[name]["rewards"] += reward
            if skip_forced and mask.sum() == 1:
                env.step(int(mask.argmax()))
                continue
            if name in latest:
                latest[name] |= {"next_observations": seen["observation"], "next_masks": mask}
                latest[name] |= {"done": is_over, "truncated": truncated}
            if is_over:
                env.step(None)
                continue
            hands = env.state()[env.layout.size :].reshape(-1, rules.num_tiles)[: rules.players]
            latest[name] = {"observations": seen["observation"], "masks": mask, "rewards": 0.0}
            latest[name] |= {"seats": seat, "episodes": episode, "hands": np.roll(hands, -seat, 0)}
            rows.append(latest[name])
            env.step(next(actions))
    return {key: np.array([row[key] for row in rows]) for key in rows[0]}


@pytest.mark.parametrize(
    ("rules", "options"),
    [
        (ALL_TABLES["express-pairs"], {}),
        (ALL_TABLES["draw-2"], {"episode": "round", "history": "full"}),
        (ALL_TABLES["fives-3"], {"reward": "points"}),
        (ALL_TABLES["fives-pairs"], {"reward": "points", "skip_forced": True, "history": True}),
        (ALL_TABLES["cuban-pairs"].replace(max_rounds=2), {"reward": "points"}),
    ],
    ids=str,
)
def test_the_arrays_are_those_of_a_replay_in_the_pettingzoo_environment(rules, options):
    data = collect("random", rules, 900, seed=3, progress=False, **options)
    expected = replay(data, rules, **options)
    assert set(data) - set(expected) == {"actions", "probabilities"}
    for name, array in expected.items():
        np.testing.assert_allclose(data[name], array, atol=1e-4, err_msg=name)
    assert data.rewards.any()
    assert data.truncated.any() == (rules.max_rounds == 2)
    assert np.count_nonzero(data.episodes < data.episodes[-1]) < 900 <= len(data.actions)


def test_the_actions_are_drawn_from_the_stored_probabilities():
    data = collect(ByAction, EXPRESS, 20_000, progress=False)
    np.testing.assert_allclose(data.probabilities, by_action(None, data.masks), atol=1e-6)
    expected = data.probabilities @ np.arange(EXPRESS.num_actions)
    errors = data.actions - expected
    assert abs(errors.mean()) < 4 * errors.std() / len(errors) ** 0.5
    assert 0.5 < data.probabilities[np.arange(len(errors)), data.actions].mean() < 0.9


@pytest.mark.parametrize("name", ["ppo", "search@2", "champion@2=ppo"])
def test_an_agent_that_gives_one_move_has_a_probability_of_1_for_the_move_that_it_made(name):
    data = collect(name, EXPRESS, 60, episode="round", progress=False)
    assert np.array_equal(data.probabilities, np.eye(EXPRESS.num_actions)[data.actions])
    if name == "ppo":
        assert np.array_equal(
            load_agent(name, EXPRESS)(data.observations, data.masks), data.actions
        )


def first(observations, masks):
    return masks.argmax(axis=1)


def last(observations, masks):
    return masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1)


@pytest.mark.parametrize(
    ("agents", "by_seat"),
    [
        ([first, last], [first, last, first, last]),
        ([first, first, first, last], [first, first, first, last]),
        ([(first, last), last], [first, last, last, last]),
        ([(first, last)], [first, first, last, last]),
    ],
)
def test_the_agents_take_the_sides_or_the_seats_in_order(agents, by_seat):
    data = collect(agents, "express-pairs", 200, progress=False)
    assert [one["name"] for one in data.metadata["agents"]] == [one.__name__ for one in by_seat]
    for seat, function in enumerate(by_seat):
        rows = data.seats == seat
        assert np.array_equal(data.actions[rows], function(None, data.masks[rows]))


def first_deals(data):
    starts = np.flatnonzero(np.diff(data.episodes, prepend=-1))
    return [hands.tobytes() for hands in data.hands[starts]]


def test_no_deal_is_used_twice_nor_by_another_seed_nor_by_an_evaluation_with_the_same_seed():
    agent = ByAction("small batches", EXPRESS)
    agent.batch_size = 7
    one, two = (collect(agent, EXPRESS, 600, seed, episode="round") for seed in (0, 1))
    deals = first_deals(one) + first_deals(two)
    assert len(set(deals)) == len(deals) > 50
    evaluated = VectorEnv(EXPRESS, 1, seed=0, episode="round").reset().observation[0]
    assert not np.array_equal(one.observations[0], evaluated)


def test_a_seed_fixes_the_dataset_whatever_the_threads_and_the_device():
    one = collect("ppo,greedy=false", EXPRESS, 2000, threads=1, progress=False)
    two = collect("ppo,greedy=false,device=cpu", EXPRESS, 2000, threads=2, progress=False)
    assert one == two != collect("ppo,greedy=false", EXPRESS, 2000, seed=1, progress=False)


@pytest.mark.parametrize(
    ("agents", "options", "refusal"),
    [
        ([], {}, "one for each of the 2 seats, not 0"),
        (["heavy"] * 3, {}, "one for each of the 2 seats, not 3"),
        ("heavy+tips", {}, "takes a table of pairs"),
        ("heavy", {"decisions": 0}, "decisions must be a whole number"),
        ("heavy", {"decisions": 10**12}, "GB of memory. Lower decisions"),
        ("heavy", {"reward": "pips"}, "reward must be one of"),
    ],
)
def test_bad_input_is_refused(agents, options, refusal):
    with pytest.raises(DominoesError, match=refusal):
        collect(agents, EXPRESS, **options)


def test_an_agent_that_plays_illegally_is_named():
    def cheat(observations, masks):
        return masks.argmin(axis=1)

    with pytest.raises(AgentError, match="cheat played illegally"):
        collect(["heavy", cheat], EXPRESS, 10)


def read(path):
    with np.load(path) as file:
        arrays = dict(file)
    return arrays, json.loads(arrays.pop("metadata").item())


def test_the_command_writes_what_the_function_returns(folder, capsys):
    options = "--table express-2 --rule hand_size=6 --decisions 300 --seed 4 --history --out d.npz"
    main(["collect", "ppo,greedy=false", "heavy", *options.split()])
    rules = EXPRESS.replace(hand_size=6)
    expected = collect(["ppo,greedy=false", "heavy"], rules, 300, 4, history=True)
    arrays, metadata = read("d.npz")
    assert list(arrays) == list(expected)
    assert all(np.array_equal(arrays[name], expected[name]) for name in arrays)
    assert metadata == expected.metadata
    assert Rules.preset(**metadata["rules"]) == rules
    assert metadata["agents"][0]["trained_for"] == EXPRESS.to_dict()
    assert "ppo,greedy=false was trained for express-2." in capsys.readouterr().out


def test_a_run_plays_at_the_table_that_it_was_trained_for(folder):
    main(["collect", f"{STORED / 'run-1'}+heavy", "--decisions=1", "--out=d.npz"])
    assert Rules.preset(**read("d.npz")[1]["rules"]).table_name == "draw-pairs"


def test_a_dataset_replaces_only_a_dataset_unless_told_to(folder):
    command = ["collect", "heavy", "--decisions=1", "--out=d.npz"]
    np.savez("d.npz", metadata="mine")
    with pytest.raises(SystemExit, match="--overwrite"):
        main(command)
    with pytest.raises(DominoesError, match="overwrite=True"):
        collect("heavy", EXPRESS, 1).save("d.npz")
    main([*command, "--overwrite"])
    main([*command, "--seed=5"])
    assert read("d.npz")[1]["seed"] == 5
    shutil.copy(STORED / "run-1" / "policy.safetensors", "weights")
    with pytest.raises(SystemExit, match="this command reads it"):
        main(["collect", "weights", "--out=weights", "--overwrite"])


STOPPED = """
import signal
from agent_helpers import ByAction

class Stopped(ByAction):
    batch_size, calls = 4, 0

    def probabilities(self, views):
        self.calls += 1
        if self.calls == 40:
            signal.raise_signal(signal.SIGINT)
        return super().probabilities(views)
"""


def test_ctrl_c_keeps_the_whole_episodes_so_far(folder, capsys, request):
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, usual))
    Path("mine.py").write_text(STOPPED)
    with pytest.raises(SystemExit, match=str(128 + signal.SIGINT)):
        main(["collect", "mine:Stopped", "--table=express-2", "--episode=round", "--out=d.npz"])
    arrays, _ = read("d.npz")
    assert arrays["done"].sum() == 2 * (arrays["episodes"][-1] + 1) >= 8
    assert arrays["masks"].any(axis=1).all()
    assert "Stopped early" in capsys.readouterr().err
