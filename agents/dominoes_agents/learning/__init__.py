"""Training by PPO and deep Monte Carlo. See docs/training.md."""
