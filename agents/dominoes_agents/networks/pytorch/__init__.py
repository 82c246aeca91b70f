"""Networks as torch modules: a user's own, and the built-in one while it learns."""
