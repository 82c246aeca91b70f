"""Writes scenes as frames, the JSON that the page draws. Neither holds a hidden tile."""

from collections.abc import Mapping, Sequence

from dominoes_agents.interactive import commentary
from dominoes_agents.web.api import Json
from dominoes_env import Game, Move
from dominoes_env.match.rounds import Award
from dominoes_env.render import narration
from dominoes_env.render.geometry import LineOfPlay
from dominoes_env.render.narration import Names
from dominoes_env.render.scene import Scene, last_play

_IN_PLAY = ("count", "all_pass", "opening_pass")


def _write_result(scene: Scene, names: Names) -> Json | None:
    if scene.result is None:
        return None
    return {
        "text": narration.describe_result(scene.rules, scene.result, names),
        "match_end": narration.describe_match_end(scene.rules, scene.result, names),
        "winner": narration.winning_side(scene.rules, scene.result),
        "pips": scene.result.pips_left if narration.weighs_pips(scene.rules) else (),
        "scoring_seats": scene.result.counted_seats,
    }


def _write_earnings(awards: Sequence[Award]) -> list[Json]:
    """List the awards made in play, which a round's `points` leave out."""
    return [award._asdict() for award in awards if award.reason in _IN_PLAY]


def _write_seat(scene: Scene, seat: int, names: Names, laid_last_tile: bool) -> Json:
    rules = scene.rules
    side = rules.side_of(seat)
    return {
        "name": names[seat],
        "place": scene.places[seat],
        "side": side,
        "score": scene.scores[side],
        "just_earned": scene.just_earned(side) if laid_last_tile else 0,
        "bust": laid_last_tile and rules.finish == "exact" and scene.just_lost(side) > 0,
        "needs": rules.target - scene.scores[side] if rules.finish == "exact" else None,
        "hand": scene.hands[seat],
    }


def _write_last_event(scene: Scene) -> Json | None:
    if not scene.events:
        return None
    event = scene.events[-1]
    return {"seat": event.seat, "kind": event.kind, "move": str(event.move) if event.move else None}


def write_frame(step: int, scene: Scene, names: Names) -> Json:
    """Describe all that the page shows at one step."""
    mover = scene.events[last_play(scene.events)].seat if scene.events else None
    return {
        "step": step,
        "round": scene.round_number + 1,
        "title": narration.describe_table(scene),
        "boneyard": narration.describe_boneyard(scene),
        "seats": [
            _write_seat(scene, seat, names, seat == mover) for seat in range(scene.rules.players)
        ],
        "tiles": scene.tiles,
        "ends": scene.ends,
        "count": scene.count,
        "counting_ends": scene.counting_ends,
        "sum": narration.describe_sum(scene),
        "earnings": _write_earnings(scene.awards),
        "turn": scene.turn,
        "event": _write_last_event(scene),
        "opening": commentary.describe_opening(scene),
        "log": narration.describe_turns(scene, names),
        "result": _write_result(scene, names),
    }


def write_moves(scene: Scene, move_points: Mapping[Move, int]) -> list[Json]:
    """List each move with the place where its tile would lie, and any points for its count."""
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
    """Describe the sides, and what each finished round scored."""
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
