"""A population: policy-space response oracles (Lanctot et al., arXiv 1711.00832).

python -m examples.own.response_oracles

Each generation trains a response to the population's best mixture, and joins the population. The
arena then plays the members against each other, and the mixture is that small game's equilibrium.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy.optimize import linprog

from dominoes_agents import Mixture, load_agent
from dominoes_agents.arena import run_arena
from dominoes_agents.exploit import exact_exploitability
from dominoes_agents.learning import Config, train


def equilibrium(payoffs):
    """The mixture of rows that loses to no column. The game is symmetric, so there is one."""
    count = len(payoffs)
    answer = linprog(np.zeros(count), -payoffs.T, np.zeros(count), np.ones((1, count)), [1])
    return answer.x.clip(min=0)


def generations(rules, folder, count=8, steps=250_000, seed=0, rounds=20_000, **settings):
    """Yield the decisions trained on so far and the mixture, after each of `count` generations.

    A response gets `steps` decisions, and two members meet in `rounds`. `settings` are `Config`'s.
    """
    population, payoffs = [load_agent("random", rules, seed)], np.zeros((1, 1))
    mixture, decisions, last_run = Mixture(population), 0, None
    for generation in range(count):
        config = Config(
            episode="round",
            reward="points",
            opponents=(mixture,),
            steps=steps,
            seed=seed * count + generation,
            start_from=last_run,
            **{"algorithm": "ppo", "evaluations": 1} | settings,
        )
        learner = train(rules, config, Path(folder, f"generation-{generation}"))
        last_run, decisions = str(learner.folder), decisions + learner.steps
        response = load_agent(last_run, rules, threads=config.threads)

        met = run_arena(
            response, rules, rounds, seed, config.threads, against=population, episode="round"
        )
        payoffs = np.pad(payoffs, (0, 1))
        payoffs[-1, :-1] = [result.points_per_round for result in met.results]
        payoffs[:, -1] = -payoffs[-1]
        population.append(response)
        mixture = Mixture(population, equilibrium(payoffs), seed=seed)
        yield decisions, mixture


if __name__ == "__main__":
    table = "express-small"
    with TemporaryDirectory() as runs:
        for trained_on, agent in generations(table, runs):
            conceded = exact_exploitability(agent, table).exploitability
            print(
                f"{trained_on:,} decisions: concedes {conceded:.3f} with {agent.weights.round(2)}"
            )
