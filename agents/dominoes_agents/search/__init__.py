"""Agents that sample the hidden tiles and play their moves out."""
