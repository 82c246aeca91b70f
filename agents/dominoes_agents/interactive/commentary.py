"""Adds to a scene's narration what a person who follows it step by step would otherwise miss."""

from dominoes_env import Round, Rules
from dominoes_env.render import narration
from dominoes_env.render.narration import Names
from dominoes_env.render.scene import Scene
from dominoes_env.task import round_winner


def describe_opening(scene: Scene) -> str:
    """Say why the leader has no choice of tile, and why all drew before it, if they did."""
    if not (scene.forced_opening and scene.events and scene.events[0].kind == "draw"):
        return narration.describe_opening(scene)
    lead = narration.describe_opening(scene) if scene.tiles else "The highest must open."
    return f"Nobody was dealt a double, so all drew for one. {lead}"


def _is_single_round(result: Round) -> bool:
    return result.ends_match and result.number == 0 and result.match_winner is None


def _gains(result: Round) -> list[int]:
    return [end - start for end, start in zip(result.scores, result.scores_after(0), strict=True)]


def winning_side(rules: Rules, result: Round) -> int | None:
    """Return the side that won the match that a round ends, or else the side that won the round.

    A single round goes to the side that the arena counts, which need not be the one that went out.
    """
    if _is_single_round(result):
        return round_winner(rules, result.winner, _gains(result))
    return result.winner if result.match_winner is None else result.match_winner


def describe_match_end(rules: Rules, result: Round, names: Names) -> str:
    """Say how the match ended, or who won a single round. It is empty if the match goes on."""
    if not _is_single_round(result):
        return narration.describe_match_end(rules, result, names)
    winner = winning_side(rules, result)
    if winner is None:
        return "Nobody won the round."
    won = f"{narration.side_name(rules, winner, names)} won the round"
    if winner == result.winner:
        return f"{won}."
    gains = _gains(result)
    own = gains.pop(winner)
    return f"{won} on all the points scored in it, {own} against {' and '.join(map(str, gains))}."
