"""`Agent`, and the wrappers that make one of a function, a program or a noisier agent."""
