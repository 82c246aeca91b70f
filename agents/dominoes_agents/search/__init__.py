"""Agents that sample the hidden tiles and play their moves out.

A `Searcher` joins a belief, an evaluator and a budget. presets.py has the built-in ones.
"""
