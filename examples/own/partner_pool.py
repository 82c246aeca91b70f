"""Partners: does an agent that has had many do better beside a stranger than one from self-play?

python -m examples.own.partner_pool

One agent learns beside itself. The other learns beside a pool: bots, its own past and the first
agent. Each then plays beside a stranger that neither has met, on the same deals.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from dominoes_agents.arena import run_arena
from dominoes_agents.learning import Config, train
from dominoes_env import ALL_TABLES

RULES = ALL_TABLES["express-pairs"]
STRANGERS = "tips", "dmc"


def train_both(folder, steps=2_000_000, seed=0, **settings):
    """Both play against their own past, so that the partners are all that differs."""
    settings |= {"algorithm": "ppo", "steps": steps, "seed": seed, "opponents": "past"}
    alone = train(RULES, Config(**settings), Path(folder, f"self-play-{seed}"))
    pool = "self", "past", "random", "heavy", "counter", alone.agent()
    pooled = train(RULES, Config(partners=pool, **settings), Path(folder, f"pool-{seed}"))
    return alone.agent(), pooled.agent()


def compare(runs, stranger, matches=4000):
    """The pool's agents and the stranger, against the self-play agents and the stranger."""
    alone, pooled = ([(agent, stranger) for agent in agents] for agents in zip(*runs, strict=True))
    return run_arena({"pool": pooled, "self-play": alone}, RULES, matches, seed=1000).results[0]


if __name__ == "__main__":
    with TemporaryDirectory() as runs_folder:
        trained = [train_both(runs_folder, seed=seed) for seed in range(3)]
    for name in STRANGERS:
        result = compare(trained, name)
        low, high = result.win_rate_ci
        print(
            f"beside {name}, the pool's agents win {result.win_rate:.1%} [{low:.1%}, {high:.1%}] "
            f"of {result.matches:,} matches against those from self-play"
        )
