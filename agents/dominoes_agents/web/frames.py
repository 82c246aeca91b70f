"""Scenes as the JSON that the page draws. A scene has no hidden tile, so neither has a frame."""

from collections.abc import Sequence

from dominoes_agents.web.api import Json
from dominoes_env import Game, Move
from dominoes_env.render import narration
from dominoes_env.render.geometry import LineOfPlay
from dominoes_env.render.narration import Names
from dominoes_env.render.scene import Scene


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


def write_frame(step: int, scene: Scene, names: Names) -> Json:
    last = scene.events[-1] if scene.events else None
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
                "hand": scene.hands[seat],
            }
            for seat in range(scene.rules.players)
        ],
        "tiles": scene.tiles,
        "ends": scene.ends,
        "turn": scene.turn,
        "event": last
        and {"seat": last.seat, "kind": last.kind, "move": last.move and str(last.move)},
        "log": narration.describe_turns(scene.events, names),
        "result": _write_result(scene, names),
    }


def write_moves(scene: Scene, moves: Sequence[Move]) -> list[Json]:
    """Each move with the place where its tile would lie."""
    line = LineOfPlay(scene.rules, (event.move for event in scene.events if event.move))
    return [{"move": str(move), "tile": move.tile, "place": line.preview(move)} for move in moves]


def write_scoresheet(game: Game, names: Names) -> Json:
    rules = game.rules
    return {
        "sides": [narration.side_name(rules, side, names) for side in range(rules.num_sides)],
        "rounds": [
            {
                "round": played.number + 1,
                "end": played.end,
                "winner": played.winner,
                "points": played.points,
            }
            for played in game.rounds
            if played.end
        ],
    }
