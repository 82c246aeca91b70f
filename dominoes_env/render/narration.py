"""A scene in words. `names` has one name a seat; the past tense suits "You" as well as others."""

from collections.abc import Sequence
from itertools import groupby

from dominoes_env.render.scene import Scene
from dominoes_env.rounds import Round
from dominoes_env.rules import Rules
from dominoes_env.tiles import Event

Names = Sequence[str]


def player_names(rules: Rules) -> list[str]:
    return [f"player_{seat}" for seat in range(rules.players)]


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def side_name(rules: Rules, side: int, names: Names) -> str:
    members = names[side :: rules.num_sides]
    return " and ".join(sorted(members, key=lambda name: name != "You"))


def describe_table(scene: Scene) -> str:
    rules = scene.rules
    game = rules.variant.capitalize() + " in pairs" * rules.teams
    return f"{game} to {rules.target}, round {scene.round_number + 1}"


def describe_boneyard(scene: Scene) -> str:
    tiles = counted(scene.boneyard_size, "tile")
    if scene.rules.drawing:
        return f"Boneyard: {tiles}"
    return f"Undealt: {tiles}" if scene.boneyard_size else ""


def describe_turns(events: Sequence[Event], names: Names) -> list[str]:
    """One sentence a turn, in which its draws are told together."""
    sentences = []
    for seat, run in groupby(events, key=lambda event: event.seat):
        turn = list(run)
        drawn = [event.tile for event in turn if event.kind == "draw"]
        deeds = [
            f"played {event.move}" if event.move else "passed"
            for event in turn
            if event.kind != "draw"
        ]
        if drawn:
            shown = all(drawn) and len(drawn) <= 3
            tiles = ", ".join(map(str, drawn)) if shown else counted(len(drawn), "tile")
            deeds.insert(0, f"drew {tiles}")
        sentences.append(f"{names[seat]} {' and '.join(deeds)}.")
    return sentences


def describe_result(rules: Rules, result: Round, names: Names) -> str:
    """How a round ended and was scored."""
    if result.winner is None:
        return f"Blocked{', with a tie for fewest pips' * result.tied}: nobody scored."
    winner = side_name(rules, result.winner, names)
    parts = [str(result.pips_left[seat]) for seat in result.counted_seats]
    points = f"{' + '.join(parts)} = " * (len(parts) > 1) + counted(result.points, "point")
    if result.end == "out":
        scorer = f"; {winner}" if rules.teams else " and"
        return f"{names[result.events[-1].seat]} went out{scorer} scored {points}."
    if result.tied:
        return f"Blocked and tied: {winner} came first from the leader and scored {points}."
    return f"Blocked: {winner} held the fewest pips and scored {points}."


def describe_match_end(rules: Rules, result: Round, names: Names) -> str:
    """Who won the match; empty if it goes on."""
    if result.match_winner is not None:
        return f"{side_name(rules, result.match_winner, names)} won the match."
    return f"The match stopped after {counted(result.number + 1, 'round')}." * result.ends_match


def caption(scene: Scene, names: Names) -> str:
    """What has just happened: the result, or all since the last tile was laid."""
    if scene.result:
        ending = scene.rules, scene.result, names
        return f"{describe_result(*ending)} {describe_match_end(*ending)}".strip()
    plays = [index for index, event in enumerate(scene.events) if event.move]
    start = plays[-1] if plays else 0
    while start and scene.events[start - 1].kind == "draw":
        start -= 1
    return " ".join(describe_turns(scene.events[start:], names)) or "The tiles are dealt."
