"""Scenes as the JSON that the page draws. A scene has no hidden tile, so neither has a frame."""

from collections.abc import Mapping, Sequence

from dominoes_agents.web.api import Json
from dominoes_env import Game, Move
from dominoes_env.match.rounds import Award
from dominoes_env.render import narration
from dominoes_env.render.geometry import LineOfPlay
from dominoes_env.render.narration import Names
from dominoes_env.render.scene import Scene, last_play


def _write_result(scene: Scene, names: Names) -> Json | None:
    if scene.result is None:
        return None
    return {
        "text": narration.describe_result(scene.rules, scene.result, names),
        "match_end": narration.describe_match_end(scene.rules, scene.result, names),
        "winner": scene.result.winner,
        "pips": scene.result.pips_left,
        "scoring_seats": scene.result.counted_seats,
    }


def _write_earnings(awards: Sequence[Award]) -> list[Json]:
    """The awards made in play, which a round's `points` leave out."""
    return [award._asdict() for award in awards if award.reason in ("count", "all_pass")]


def write_frame(step: int, scene: Scene, names: Names) -> Json:
    last = scene.events[-1] if scene.events else None
    mover = last and scene.events[last_play(scene.events)].seat
    return {
        "step": step,
        "round": scene.round_number + 1,
        "title": narration.describe_table(scene),
        "boneyard": narration.describe_boneyard(scene),
        "seats": [
            {
                "name": names[seat],
                "place": scene.places[seat],
                "side": scene.rules.side_of(seat),
                "score": scene.scores[scene.rules.side_of(seat)],
                "just_earned": scene.just_earned(scene.rules.side_of(seat)) * (seat == mover),
                "hand": scene.hands[seat],
            }
            for seat in range(scene.rules.players)
        ],
        "tiles": scene.tiles,
        "ends": scene.ends,
        "count": scene.count,
        "counting_ends": scene.counting_ends,
        "sum": narration.describe_sum(scene),
        "earnings": _write_earnings(scene.awards),
        "turn": scene.turn,
        "event": last
        and {"seat": last.seat, "kind": last.kind, "move": last.move and str(last.move)},
        "opening": narration.describe_opening(scene),
        "log": narration.describe_turns(scene, names),
        "result": _write_result(scene, names),
    }


def write_moves(scene: Scene, move_points: Mapping[Move, int]) -> list[Json]:
    """Each move with the place where its tile would lie, and what it would score if ends count."""
    line = LineOfPlay(scene.rules, (event.move for event in scene.events if event.move))
    return [
        {
            "move": str(move),
            "tile": move.tile,
            "place": line.preview(move),
            "points": points if scene.rules.count_ends else None,
        }
        for move, points in move_points.items()
    ]


def write_scoresheet(game: Game, names: Names) -> Json:
    rules = game.rules
    return {
        "sides": [narration.side_name(rules, side, names) for side in range(rules.num_sides)],
        "rounds": [
            {
                "round": played.number + 1,
                "end": played.end,
                "winner": played.winner,
                "tied": played.tied,
                "points": played.points,
                "earnings": _write_earnings(played.awards),
            }
            for played in game.rounds
            if played.end
        ],
    }
