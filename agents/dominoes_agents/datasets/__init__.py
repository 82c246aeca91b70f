"""Collects agents' decisions as a dataset for offline reinforcement learning."""
