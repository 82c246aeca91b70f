"""A whole training run, with its opponents, evaluations and folder. See docs/training.md."""
