"""Adds to a scene's narration what a person who follows it step by step would otherwise miss."""

from dominoes_env.render import narration
from dominoes_env.render.scene import Scene


def describe_opening(scene: Scene) -> str:
    """Say why the leader has no choice of tile, and why all drew before it, if they did."""
    if not (scene.forced_opening and scene.events and scene.events[0].kind == "draw"):
        return narration.describe_opening(scene)
    lead = narration.describe_opening(scene) if scene.tiles else "The highest must open."
    return f"Nobody was dealt a double, so all drew for one. {lead}"
