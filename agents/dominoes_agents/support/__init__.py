"""General helpers for processes, signals, progress bars, plots and loading a user's code."""
