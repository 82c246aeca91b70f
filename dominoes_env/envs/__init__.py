"""The environments: PettingZoo's two APIs, and `VectorEnv` for batches."""
