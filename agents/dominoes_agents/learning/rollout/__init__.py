"""Plays a learner's games, and turns them into the experience that it learns from."""
