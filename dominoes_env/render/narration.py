"""A scene in words. `names` has one name a seat; the past tense suits "You" as well as others."""

from collections.abc import Sequence
from itertools import groupby

from dominoes_env.render.scene import Scene, last_play
from dominoes_env.rounds import Award, Round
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
    game = "All Fives" if rules.variant == "fives" else rules.variant.capitalize()
    return f"{game}{' in pairs' * rules.teams} to {rules.target}, round {scene.round_number + 1}"


def describe_boneyard(scene: Scene) -> str:
    tiles = counted(scene.boneyard_size, "tile")
    if scene.rules.drawing:
        return f"Boneyard: {tiles}"
    return f"Undealt: {tiles}" if scene.boneyard_size else ""


def _describe_play(event: Event, awards: Sequence[Award]) -> str:
    counts = [counted(award.points, "point") for award in awards if award.reason == "count"]
    return " for ".join([f"played {event.move}", *counts])


def _describe_all_pass(rules: Rules, awards: Sequence[Award], names: Names) -> list[str]:
    return [
        f"All-pass bonus: {side_name(rules, side, names)} scored {counted(points, 'point')}."
        for side, points, reason, _ in awards
        if reason == "all_pass"
    ]


def describe_turns(scene: Scene, names: Names, start: int = 0) -> list[str]:
    """Each turn from the event `start` on, with what it earned. Its draws are told together."""
    told = []
    for seat, run in groupby(range(start, len(scene.events)), lambda at: scene.events[at].seat):
        turn = {index: scene.events[index] for index in run}
        awards = [award for award in scene.awards if award.event in turn]
        drawn = [event.tile for event in turn.values() if event.kind == "draw"]
        deeds = [
            _describe_play(event, awards) if event.move else "passed"
            for event in turn.values()
            if event.kind != "draw"
        ]
        if drawn:
            shown = all(drawn) and len(drawn) <= 3
            tiles = ", ".join(map(str, drawn)) if shown else counted(len(drawn), "tile")
            deeds.insert(0, f"drew {tiles}")
        sentence = f"{names[seat]} {' and '.join(deeds)}."
        told.append(" ".join([sentence, *_describe_all_pass(scene.rules, awards, names)]))
    return told


def _describe_points(result: Round) -> str:
    """How the pips left became the winner's points."""
    paid = {award.reason: award.points for award in result.awards}
    bonus = paid.get("capicua", 0)
    parts = [result.pips_left[seat] for seat in result.counted_seats]
    addition = f"{' + '.join(map(str, parts))} = " * (len(parts) > 1)
    rounding = f"{counted(sum(parts), 'pip')}, rounded to " * (sum(parts) != result.points - bonus)
    capicua = f", plus {bonus} for capicua" * (bonus > 0)
    return f"{addition}{rounding}{counted(result.points - bonus, 'point')}{capicua}"


def _describe_blocker(rules: Rules, result: Round, names: Names) -> str:
    blocker = result.events[last_play(result.events)].seat
    rival = (blocker + 1) % rules.players
    own, other = result.pips_left[blocker], result.pips_left[rival]
    tie = ", and the blocker wins a tie" * (own == other)
    return (
        f"Blocked by {names[blocker]}, with {counted(own, 'pip')} "
        f"against {other} for {names[rival]}{tie}"
    )


def _describe_end(rules: Rules, result: Round, names: Names) -> str:
    if result.end == "target":
        return f"That reached the target of {rules.target} in mid-round, so no pips were paid."
    by_seat = rules.blocked == "lightest_seat"
    if result.winner is None:
        tie = f", with a tie for {'the lightest single hand' if by_seat else 'fewest pips'}"
        return f"Blocked{tie * result.tied}: nobody scored."
    winner, points = side_name(rules, result.winner, names), _describe_points(result)
    if result.end == "out":
        scorer = f"; {winner}" if rules.teams else " and"
        return f"{names[result.events[-1].seat]} went out{scorer} scored {points}."
    if rules.blocked == "blocker":
        return f"{_describe_blocker(rules, result, names)}: {winner} scored {points}."
    if result.tied:
        return f"Blocked and tied: {winner} came first from the leader and scored {points}."
    lightest = "lightest single hand" if by_seat else "fewest pips"
    return f"Blocked: {winner} held the {lightest} and scored {points}."


def describe_result(rules: Rules, result: Round, names: Names) -> str:
    """How a round ended and was scored, after whatever its last tile earned in play."""
    index = last_play(result.events)
    play, awards = result.events[index], [one for one in result.awards if one.event >= index]
    counts = any(award.reason == "count" for award in awards)
    told = [f"{names[play.seat]} {_describe_play(play, awards)}."] * counts
    told += _describe_all_pass(rules, awards, names)
    return " ".join([*told, _describe_end(rules, result, names)])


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
    start = last_play(scene.events)
    while start and scene.events[start - 1].kind == "draw":
        start -= 1
    return " ".join(describe_turns(scene, names, start)) or "The tiles are dealt."
