"""Plumbing with no dominoes in it: processes, signals, progress, plots and a user's code."""
