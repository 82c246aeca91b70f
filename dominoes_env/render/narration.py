"""Describes a scene in words.

`names` has one name for each seat. The sentences are in the past tense, which suits "You" as well
as any other name.
"""

from collections.abc import Sequence
from itertools import groupby

from dominoes_env.match.game import Game
from dominoes_env.match.rounds import Award, Round
from dominoes_env.render.scene import Scene, last_play
from dominoes_env.rules import Rules
from dominoes_env.tiles import Event

Names = Sequence[str]
_MOST_DRAWS_NAMED = 3


def player_names(rules: Rules) -> list[str]:
    return [f"player_{seat}" for seat in range(rules.players)]


def counted(number: int, noun: str) -> str:
    """Return a number with its noun, as in "1 tile" or "2 tiles"."""
    return f"{number} {noun}{'' if number == 1 else 's'}"


def side_name(rules: Rules, side: int, names: Names) -> str:
    """Join the names of a side's seats, with "You" first."""
    members = names[side :: rules.num_sides]
    return " and ".join(sorted(members, key=lambda name: name != "You"))


def describe_table(scene: Scene) -> str:
    """Return a heading with the game, its target and the round."""
    rules = scene.rules
    game = "All Fives" if rules.variant == "fives" else rules.variant.capitalize()
    if rules.teams:
        game += " in pairs"
    return f"{game} to {rules.target}, round {scene.round_number + 1}"


def describe_boneyard(scene: Scene) -> str:
    tiles = counted(scene.boneyard_size, "tile")
    if scene.rules.drawing:
        return f"Boneyard: {tiles}"
    return f"Undealt: {tiles}" if scene.boneyard_size else ""


def describe_sum(scene: Scene) -> str:
    """Write the terms of the count, as in "2×5 + 3", where a double counts twice."""
    terms = [
        f"2×{end[0].pips}" if len(end) == 2 else str(end[0].pips) for end in scene.counting_ends
    ]
    return " + ".join(terms)


def describe_opening(scene: Scene) -> str:
    """Say why the leader has no choice of tile, or nothing where the lead is free."""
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


def _describe_turn(events: Sequence[Event], awards: Sequence[Award]) -> str:
    phrases = []
    drawn = [event.tile for event in events if event.kind == "draw"]
    if drawn and all(drawn) and len(drawn) <= _MOST_DRAWS_NAMED:
        phrases.append(f"drew {', '.join(map(str, drawn))}")
    elif drawn:
        phrases.append(f"drew {counted(len(drawn), 'tile')}")
    for event in events:
        if event.kind != "draw":
            phrases.append(_describe_play(event, awards) if event.move else "passed")
    return " and ".join(phrases)


def describe_turns(scene: Scene, names: Names, start: int = 0) -> list[str]:
    """Describe each turn from the event `start` on, with its draws and what it earned."""
    descriptions = []
    indices = range(start, len(scene.events))
    for seat, run in groupby(indices, key=lambda index: scene.events[index].seat):
        turn = {index: scene.events[index] for index in run}
        awards = [award for award in scene.awards if award.event in turn]
        sentence = f"{names[seat]} {_describe_turn(list(turn.values()), awards)}."
        descriptions.append(" ".join([sentence, *_describe_all_pass(scene.rules, awards, names)]))
    return descriptions


def _describe_points(result: Round) -> str:
    """Say how the pips left became the winner's points."""
    paid = {award.reason: award.points for award in result.awards}
    bonus = paid.get("capicua", 0)
    added = [result.pips_left[seat] for seat in result.counted_seats]
    taken = [result.pips_left[seat] for seat in result.deducted_seats]
    terms = " - ".join([" + ".join(map(str, added)), *map(str, taken)])
    pips = sum(added) - sum(taken)
    if pips < 0:
        return f"0 points, as {terms} is less than nothing"
    for_pips = result.points - bonus
    words = counted(for_pips, "point")
    if pips != for_pips:
        words = f"{counted(pips, 'pip')}, rounded to {words}"
    if len(added) + len(taken) > 1:
        words = f"{terms} = {words}"
    if bonus:
        words += f", plus {bonus} for capicua"
    return words


def _describe_blocker(rules: Rules, result: Round, names: Names) -> str:
    blocker = result.events[last_play(result.events)].seat
    rival = (blocker + 1) % rules.players
    own, other = result.pips_left[blocker], result.pips_left[rival]
    tie = ", and the blocker wins a tie" if own == other else ""
    return (
        f"Blocked by {names[blocker]}, with {counted(own, 'pip')} "
        f"against {other} for {names[rival]}{tie}"
    )


def _describe_lightest(rules: Rules, result: Round, side: int, names: Names) -> str:
    """Say why `side` won a block by its pips. The caller adds what it scored."""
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
    """List the pips left by seat or by side, whichever the rules compare."""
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
    """Say what a round's last tile earned in play, how the round ended and how it was scored."""
    index = last_play(result.events)
    play = result.events[index]
    awards = [award for award in result.awards if award.event >= index]
    sentences = []
    if any(award.reason == "count" for award in awards):
        sentences.append(f"{names[play.seat]} {_describe_play(play, awards)}.")
    sentences += _describe_all_pass(rules, awards, names)
    sentences.append(_describe_end(rules, result, names))
    return " ".join(sentences)


def describe_match_end(rules: Rules, result: Round, names: Names) -> str:
    """Say how the match ended, or nothing if it goes on."""
    if result.match_winner is not None:
        return f"{side_name(rules, result.match_winner, names)} won the match."
    if result.ends_match:
        return f"The match stopped after {counted(result.number + 1, 'round')}."
    return ""


def caption(scene: Scene, names: Names) -> str:
    """Say what has just happened: the result, or everything since the last tile was laid."""
    if scene.result:
        round_end = describe_result(scene.rules, scene.result, names)
        match_end = describe_match_end(scene.rules, scene.result, names)
        return f"{round_end} {match_end}".strip()
    start = last_play(scene.events)
    while start and scene.events[start - 1].kind == "draw":
        start -= 1
    return " ".join(describe_turns(scene, names, start)) or "The tiles are dealt."


def game_caption(game: Game, scene: Scene, names: Names) -> str:
    """Return the `caption`, or on a fresh deal the result of the round before.

    A game deals again as soon as a round ends, so that result would otherwise never be shown.
    """
    if not scene.tiles and len(game.round_records) > 1:
        played = game.rounds[-2]
        return f"Round {played.number + 1}: {describe_result(game.rules, played, names)}"
    return caption(scene, names)
