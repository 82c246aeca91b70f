"""A sweep over PPO's settings with Optuna, which prunes the runs that fall behind.

pip install optuna
python examples/own/optuna_sweep.py --trials 12

Each trial is a run folder under runs/sweep, so any of them can be resumed or played.
"""

import argparse
import time
from pathlib import Path

import optuna

from dominoes_agents.arena import run_arena
from dominoes_agents.learning import Config, train

TABLE, METRIC = "express-2", "win_rate/counter"


def objective(trial, steps, folder):
    config = Config(
        algorithm="ppo",
        steps=steps,
        learning_rate=trial.suggest_float("learning_rate", 1e-4, 1e-1, log=True),
        entropy=trial.suggest_float("entropy", 0.005, 0.2, log=True),
        evaluate="counter",
        evaluations=5,
        evaluation_matches=2000,
        keep_best=METRIC,
    )
    win_rates = []

    def report(learner):
        if METRIC in learner.metrics:  # only a rollout that ends with an evaluation has it
            win_rates.append(learner.metrics[METRIC])
            trial.report(win_rates[-1], step=len(win_rates))
            if trial.should_prune():
                learner.stop()

    learner = train(TABLE, config, folder / f"trial-{trial.number}", report=report)
    if learner.progress < 1:
        raise optuna.TrialPruned
    return max(win_rates)


def sweep(trials, steps, folder):
    study = optuna.create_study(
        direction="maximize",
        sampler=optuna.samplers.TPESampler(seed=0),
        pruner=optuna.pruners.MedianPruner(n_startup_trials=2),
    )
    study.optimize(lambda trial: objective(trial, steps, folder), n_trials=trials)
    return study


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=12)
    parser.add_argument("--steps", type=int, default=1_000_000, help="decisions in each run")
    arguments = parser.parse_args()
    folder = Path("runs/sweep", time.strftime("%Y%m%d-%H%M%S"))
    study = sweep(arguments.trials, arguments.steps, folder)

    # The winner was picked for its luck too, so it is measured again on other deals.
    best = folder / f"trial-{study.best_trial.number}" / "best.safetensors"
    [result] = run_arena([best, "counter"], TABLE, matches=10_000, seed=2**40).results
    print(f"{best}, with {study.best_params}, wins {result.win_rate:.1%} against counter.")
