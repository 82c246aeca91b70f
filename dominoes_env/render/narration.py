"""A scene in words. `names` has one name a seat; the past tense suits "You" as well as others."""

from collections.abc import Sequence
from itertools import groupby

from dominoes_env.match.game import Game
from dominoes_env.match.rounds import Award, Round
from dominoes_env.render.scene import Scene, last_play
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


def describe_sum(scene: Scene) -> str:
    """The terms of the count, as in "2×5 + 3", where a double gives two of its number."""
    return " + ".join(f"{'2×' * (len(end) - 1)}{end[0].pips}" for end in scene.counting_ends)


def describe_opening(scene: Scene) -> str:
    """Why the leader has no choice of tile; empty where the lead is free."""
    if not scene.forced_opening:
        return ""
    if not scene.tiles:
        otherwise = "all draw until someone does" if scene.rules.drawing else "the highest tile"
        return f"The highest double must open; if nobody holds one, {otherwise}."
    near, far = scene.tiles[0]
    if near.pips == far.pips:
        return "The highest double had to open."
    return "Nobody held a double, so the highest tile had to open."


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
    added = [result.pips_left[seat] for seat in result.counted_seats]
    taken = [result.pips_left[seat] for seat in result.deducted_seats]
    terms = " - ".join([" + ".join(map(str, added)), *map(str, taken)])
    pips = sum(added) - sum(taken)
    if pips < 0:
        return f"0 points, as {terms} is less than nothing"
    addition = f"{terms} = " * (len(added + taken) > 1)
    rounding = f"{counted(pips, 'pip')}, rounded to " * (pips != result.points - bonus)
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


def _describe_lightest(rules: Rules, result: Round, side: int, names: Names) -> str:
    """Why `side` won a block by its pips, up to the words for what it scored."""
    winner = side_name(rules, side, names)
    if result.tied:
        if rules.side_of(result.leader) == side:
            return f"Blocked and tied: a tie goes to the leader's side, so {winner}"
        leader = names[result.leader]
        return f"Blocked and tied: a tie goes to the first after the leader, {leader}, so {winner}"
    if rules.blocked == "lightest":
        return f"Blocked: {winner} held the fewest pips and"
    pips = result.pips_left
    holders = [name for name, held in zip(names, pips, strict=True) if held == min(pips)]
    scorer = f"; {winner}" if rules.teams else " and"
    return f"Blocked: {' and '.join(holders)} held the lightest single hand{scorer}"


def _describe_pips_left(rules: Rules, result: Round, names: Names) -> str:
    """By seat or by side, as the rules compare them."""
    if rules.blocked == "lightest_seat":
        totals = list(zip(names, result.pips_left, strict=True))
    else:
        totals = [
            (side_name(rules, side, names), sum(result.pips_left[side :: rules.num_sides]))
            for side in range(rules.num_sides)
        ]
    return f"Pips left: {', '.join(f'{pips} for {name}' for name, pips in totals)}."


def _describe_block(rules: Rules, result: Round, names: Names) -> str:
    if result.winner is None:
        lightest = "the lightest single hand" if rules.blocked == "lightest_seat" else "fewest pips"
        tie = f"Blocked, with a tie for {lightest}: nobody scored."
        verdict = tie if result.tied else "Blocked: nobody scored, as nobody wins a block here."
    elif rules.blocked == "blocker":
        winner, points = side_name(rules, result.winner, names), _describe_points(result)
        return f"{_describe_blocker(rules, result, names)}: {winner} scored {points}."
    else:
        reason = _describe_lightest(rules, result, result.winner, names)
        verdict = f"{reason} scored {_describe_points(result)}."
    return f"{verdict} {_describe_pips_left(rules, result, names)}"


def _describe_end(rules: Rules, result: Round, names: Names) -> str:
    if result.end == "target":
        return f"That reached the target of {rules.target} in mid-round, so no pips were paid."
    if result.end == "blocked" or result.winner is None:
        return _describe_block(rules, result, names)
    scorer = f"; {side_name(rules, result.winner, names)}" if rules.teams else " and"
    return f"{names[result.events[-1].seat]} went out{scorer} scored {_describe_points(result)}."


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


def game_caption(game: Game, scene: Scene, names: Names) -> str:
    """A game deals again as soon as a round ends, so the new table tells how the last one went."""
    for played in [] if scene.tiles else game.rounds[-2:-1]:
        return f"Round {played.number + 1}: {describe_result(game.rules, played, names)}"
    return caption(scene, names)
