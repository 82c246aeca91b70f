"""The sweep with Optuna."""

from dominoes_agents.networks.checkpoints import open_checkpoint
from examples.own.optuna_sweep import sweep


def test_a_pruned_run_ends_early_and_every_run_keeps_its_best_policy(tmp_path):
    steps = 150_000
    study = sweep(6, steps, tmp_path)
    assert {trial.state.name for trial in study.trials} == {"COMPLETE", "PRUNED"}
    for trial in study.trials:
        run = tmp_path / f"trial-{trial.number}"
        trained = open_checkpoint(run / "policy.safetensors").header.steps
        assert (trained < steps) == (trial.state.name == "PRUNED")
        assert open_checkpoint(run / "best.safetensors").header.steps <= trained
