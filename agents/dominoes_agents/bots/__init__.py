"""Rule-based bots. Each scores its legal moves, and takes the best with ties at random."""

from dominoes_agents.bots.bot import BOT_NAMES, Bot, bot_names

__all__ = ["BOT_NAMES", "Bot", "bot_names"]
