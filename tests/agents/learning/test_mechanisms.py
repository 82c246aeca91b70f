"""Each of these fails if one part of learning or of search is switched off."""

import pytest
import torch

from dominoes_agents import load_agent
from dominoes_agents.cli import main
from dominoes_agents.learning import train
from dominoes_agents.learning.optim.muon import muon
from dominoes_env import TABLES, Game
from helpers import play_randomly
from training_helpers import small

EXPRESS = TABLES["express-2"]


@pytest.mark.usefixtures("folder")
def test_exploit_learns_what_it_gains(capsys):
    """An untrained network loses to `heavy`, and the shipped one is not used."""
    main(["exploit", "heavy", "--from-scratch", "--steps=150000", "--matches=400", "--threads=1"])
    assert float(capsys.readouterr().out.split("The response gains ")[1].split()[0]) > 30


def test_champions_values_are_what_its_network_makes_of_a_known_deal(folder):
    rules = EXPRESS.replace(hand_size=14, target=1)  # nothing is hidden
    policy = train(rules, small(steps=1), "run").agent()
    champion, outcomes, overruled = load_agent("champion@64=run", rules, 0), set(), 0
    for game in (play_randomly(Game(rules, seed), moves=18) for seed in range(30)):
        if game.is_over:
            continue
        view, wins = game.view(game.current_player), {}
        for move, value in champion.move_values(view).items():
            ending = game.copy()
            ended = ending.play(move)
            while not ended:
                ended = ending.play(policy.choose(ending.view(ending.current_player)))
            wins[move] = ending.winner == view.seat if ending.is_over else 0.5  # no pips were left
            assert value == pytest.approx(float(wins[move]), abs=1e-6)
        outcomes |= set(wins.values())
        assert wins[champion.choose(view)] == max(wins.values())
        overruled += wins[champion.choose(view)] > wins[policy.choose(view)]
    assert outcomes >= {0, 1}
    assert overruled


@pytest.mark.skipif(not hasattr(torch.optim, "Muon"), reason="needs torch 2.9")
@pytest.mark.parametrize("shape", [(8, 20), (20, 8), (64, 64), (70, 150)])
def test_muon_takes_the_steps_of_torchs_own(shape):
    ours, momentum, theirs = torch.zeros(shape), torch.zeros(shape), torch.zeros(shape)
    torchs = torch.optim.Muon([theirs], 0.01, weight_decay=0, adjust_lr_fn="match_rms_adamw")
    for theirs.grad in torch.randn(5, *shape, generator=torch.Generator().manual_seed(0)):
        muon([ours], [theirs.grad.clone()], [momentum], 0.01)
        torchs.step()
    assert (ours - theirs).norm() < 0.03 * theirs.norm()
