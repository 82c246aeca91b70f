"""A whole training run: its loop, opponents, evaluations, checkpoints and folder."""
