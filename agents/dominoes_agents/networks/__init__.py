"""All that a trained network needs in order to play, on NumPy and kernels alone."""
