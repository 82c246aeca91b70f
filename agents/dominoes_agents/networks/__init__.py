"""Lets trained networks play on NumPy and kernels alone. `pytorch/` has their torch forms."""
