"""What people use directly: a match against agents, a typed position, and an agent's opinion."""
