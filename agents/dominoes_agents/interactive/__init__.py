"""A person's match against agents, its terminal interface, and agents' opinions of moves."""
