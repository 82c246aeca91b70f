"""One match in Python: `Game`, what a seat sees of it, its records, and its hidden tiles."""
