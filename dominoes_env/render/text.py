"""The `ansi` render."""

from dominoes_env.game import Game


def render_text(game: Game, seat: int | None = None) -> str:
    """The round from `seat`'s view, or with all hands open."""
    view = game.view(seat or 0)
    moves = " ".join(str(event.move) for event in view.events if event.move)
    lines = [
        f"{game.rules}, round {view.round_number + 1}, "
        f"scores {' : '.join(map(str, view.scores))} of {game.rules.target}",
        f"played: {moves}",
        f"open ends: {' '.join(map(str, view.ends))}   boneyard: {view.boneyard_size}",
    ]
    for other, hand in enumerate(game.round.hands_left):
        marker = ">" if other == game.current_player and not game.is_over else " "
        tiles = (f"[{tile}]" if seat in (None, other) else "[###]" for tile in hand)
        lines.append(f"{marker} player_{other}: {' '.join(tiles)}")
    return "\n".join(lines)
