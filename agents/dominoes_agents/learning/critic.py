from dominoes_agents.policies.critic import CriticEncoder

__all__ = ["CriticEncoder"]
