"""Gradient steps: the optimisers, and the averaging of gradients over processes."""
