"""`start_from` takes an agent's shape, table and critic, and says what it cannot take."""

from pathlib import Path

import pytest
import torch

from dominoes_agents.cli import main
from dominoes_agents.learning import train
from dominoes_agents.networks.checkpoints import open_checkpoint
from dominoes_env import ALL_TABLES, DominoesError, Rules
from training_helpers import SMALL_OPTIONS, config_in, small, steps_of

pytestmark = pytest.mark.usefixtures("folder")
EXPRESS = ALL_TABLES["express-2"]


def standing_still(start, rules=EXPRESS, out="next", **settings):
    return train(rules, small(start_from=start, learning_rate=1e-12, steps=1, **settings), out)


def values(learner):
    """The critic's, for the first positions of the same games at the learner's own table."""
    games = learner.collector(0).tables[0].envs.games
    return learner.networks.values(
        learner.critic.encoder(learner.rules), games, torch.arange(8)
    ).numpy()


@pytest.mark.parametrize("hidden", [(256, 256), (64, 64)])  # the second is the default
def test_another_shape_than_the_agents_is_refused(hidden):
    with pytest.raises(DominoesError, match=r"ppo has hidden = \(128, 64\), which cannot change"):
        standing_still("ppo", hidden=hidden)


def test_a_run_folder_brings_its_critic_with_its_shape_and_the_new_run_resumes(capsys):
    first = train(EXPRESS, small(critic="seat", critic_hidden=(8, 4)), "first")
    second = standing_still("first")
    torch.testing.assert_close(second.critic.state_dict(), first.critic.state_dict())
    assert "critic" not in capsys.readouterr().err
    longer = small(start_from="first", learning_rate=1e-12, steps=steps_of("next") + 1)
    assert train(EXPRESS, longer, "next", resume=True).config.critic_hidden == (8, 4)


@pytest.mark.parametrize("mix", [(), ("draw-2,block_points=difference",)])
def test_the_critic_of_a_mix_keeps_its_values_at_one_table_and_on_another_mix(mix):
    first = train(EXPRESS, small(mix="fives-2", num_envs=128), "first")
    second = standing_still("first", mix=mix, num_envs=64 * (1 + len(mix)))
    assert values(second) == pytest.approx(values(first), abs=1e-5)


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"critic_hidden": (64, 32)}, "critic_hidden = (8,), and this run has (64, 32)"),
        ({"reward": "points"}, "reward = None, and this run has points"),
        ({"episode": "round"}, "episode = match, and this run has round"),
        ({"credit": "match"}, "credit = round, and this run has match"),
    ],
)
def test_a_critic_that_does_not_fit_starts_afresh_with_the_reason(settings, reason, capsys):
    train(EXPRESS, small(critic_hidden=8, steps=1), "first")
    assert standing_still("first", **settings).config.critic_hidden == (64, 32)
    assert f"starts afresh, since first has one with {reason}." in capsys.readouterr().err


def test_an_older_run_folder_says_in_its_config_where_its_returns_end():
    header = open_checkpoint(Path(__file__).parents[2] / "stored" / "run-3").header
    assert (header.episode, header.credit) == ("round", "round")


def test_with_no_table_the_command_takes_that_of_its_start():
    rules = ALL_TABLES["express-3"].replace(target=50)
    train(rules, small(steps=1), "first")
    main(["train", *SMALL_OPTIONS[1:], "--start-from=first", "--steps=1", "--out=next"])
    assert Rules.preset(**config_in("next/config.toml")[1]) == rules
