"""A network that learnt a mix still thinks the same, and a seed still gives the same rules."""

import hashlib
import json
from pathlib import Path

import pytest

from dominoes_agents import load_agent
from dominoes_agents.learning.config_file import read_config
from dominoes_agents.networks.mixes import read_mix
from dominoes_env import ALL_TABLES, Game, random_rules

HERE = Path(__file__).parent
PINNED = json.loads((HERE / "mixed-2.json").read_text())


def opinion(name):
    rules = ALL_TABLES.get(name) or random_rules(int(name))
    game = Game(rules, seed=2)
    for _ in range(5):
        game.play(game.legal_moves()[0])
    while len(game.legal_moves()) < 2:
        game.play(game.legal_moves()[0])
    agent = load_agent(HERE / "mixed-2.safetensors", rules)
    return {
        str(move): value
        for move, value in agent.move_values(game.view(game.current_player)).items()
    }


def digest_of_random_rules():
    drawn = [random_rules(seed).to_dict() for seed in range(100)]
    return hashlib.sha256(json.dumps(drawn).encode()).hexdigest()[:12]


@pytest.mark.parametrize("name", PINNED["opinions"])
def test_the_policy_still_thinks_the_same(name):
    """This fails if a column has moved, or the meaning of a column or of a trait has changed."""
    assert opinion(name) == pytest.approx(PINNED["opinions"][name], abs=1e-4)


def test_a_seed_gives_the_same_random_rules():
    assert digest_of_random_rules() == PINNED["random_rules"]


@pytest.mark.parametrize(("format_number", "count"), [(2, 14), (3, 14), (4, 17)])
def test_all_in_a_stored_mix_means_the_tables_that_it_meant(tmp_path, format_number, count):
    path = tmp_path / "config.toml"
    path.write_text(f'format = {format_number}\nmix = ["All,target=50", "draw-2"]')
    expected = [rules.replace(target=50) for rules in list(ALL_TABLES.values())[:count]]
    assert read_mix(read_config(path).settings["mix"]) == [*expected, ALL_TABLES["draw-2"]]
