"""Scenes as the JSON that the page draws. A scene has no hidden tile, so neither has a frame."""

from collections.abc import Sequence

from dominoes_agents.web.api import Json
from dominoes_env import Game, Move
from dominoes_env.render import narration
from dominoes_env.render.geometry import Train
from dominoes_env.render.narration import Names
from dominoes_env.render.scene import Scene, numbered_rounds


def _write_result(scene: Scene, names: Names) -> Json | None:
    if scene.result is None:
        return None
    return {
        "text": narration.describe_result(scene, names),
        "match_end": narration.describe_match_end(scene, names),
        "winner": scene.result.winner,
        "pips": scene.result.pips,
        "scoring_seats": narration.scoring_seats(scene.rules, scene.result),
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
    train = Train(scene.rules, (event.move for event in scene.events if event.move))
    return [{"move": str(move), "tile": move.tile, "place": train.preview(move)} for move in moves]


def write_scoresheet(game: Game, names: Names) -> Json:
    rules = game.rules
    return {
        "sides": [narration.side_name(rules, side, names) for side in range(rules.num_sides)],
        "rounds": [
            {
                "round": number + 1,
                "end": played.end,
                "winner": played.winner,
                "points": played.points,
            }
            for number, played in numbered_rounds(game)
            if played.end
        ],
    }
