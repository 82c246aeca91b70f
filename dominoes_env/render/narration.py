"""Describes a scene in words.

`names` has one name for each seat. The sentences are in the past tense, which suits "You" as well
as any other name.
"""

from collections.abc import Sequence
from itertools import groupby

from dominoes_env.match.game import Game
from dominoes_env.match.history import tables_after
from dominoes_env.match.rounds import Round
from dominoes_env.render.scene import Scene, last_play
from dominoes_env.render.score_words import bonus_name, explain_count, explain_loss, game_name
from dominoes_env.rules import Rules
from dominoes_env.task import round_winner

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
    game = game_name(rules)
    if rules.teams:
        game += " in pairs"
    exactly = "exactly " if rules.finish == "exact" else ""
    return f"{game} to {exactly}{rules.target}, round {scene.round_number + 1}"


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


def _describe_play(source: Scene | Round, index: int) -> str:
    """Describe the move of an event, with what its count scored or lost."""
    rules, words = source.rules, f"played {source.events[index].move}"
    for award in (*source.awards, *source.lost_awards):
        if (award.reason, award.event) == ("count", index):
            moves = (event.move for event in source.events[: index + 1] if event.move)
            sum_up = explain_count(rules, int(tables_after(rules, moves)["count"][-1]))
            words += f" ({sum_up})" if sum_up else f" for {counted(award.points, 'point')}"
            if award in source.lost_awards:
                words += ": bust" if rules.finish == "exact" else f": {explain_loss(rules)}"
    return words


def _describe_pass_bonuses(source: Scene | Round, indices: range, names: Names) -> list[str]:
    rules, sentences = source.rules, []
    for award in (*source.awards, *source.lost_awards):
        if award.reason in ("opening_pass", "all_pass") and award.event in indices:
            bonus = bonus_name(rules, award.reason).capitalize()
            side, points = side_name(rules, award.side, names), counted(award.points, "point")
            if award in source.lost_awards:
                sentences.append(f"{bonus} of {points} for {side}: {explain_loss(rules)}.")
            else:
                sentences.append(f"{bonus}: {side} scored {points}.")
    return sentences


def _describe_turn(scene: Scene, indices: range) -> str:
    phrases = []
    drawn = [scene.events[index].tile for index in indices if scene.events[index].kind == "draw"]
    if drawn and all(drawn) and len(drawn) <= _MOST_DRAWS_NAMED:
        phrases.append(f"drew {', '.join(map(str, drawn))}")
    elif drawn:
        phrases.append(f"drew {counted(len(drawn), 'tile')}")
    for index in indices:
        if scene.events[index].kind != "draw":
            phrases.append(_describe_play(scene, index) if scene.events[index].move else "passed")
    return " and ".join(phrases)


def describe_turns(scene: Scene, names: Names, start: int = 0) -> list[str]:
    """Describe each turn from the event `start` on, with its draws and what it earned."""
    descriptions = []
    for seat, events in groupby(scene.events[start:], key=lambda event: event.seat):
        turn = range(start, start + len(list(events)))
        sentence = f"{names[seat]} {_describe_turn(scene, turn)}."
        descriptions.append(" ".join([sentence, *_describe_pass_bonuses(scene, turn, names)]))
        start = turn.stop
    return descriptions


def _describe_pips(result: Round, points: int) -> str:
    """Say how the pips left became these points."""
    added = [result.pips_left[seat] for seat in result.counted_seats]
    taken = [result.pips_left[seat] for seat in result.deducted_seats]
    terms = " - ".join([" + ".join(map(str, added)), *map(str, taken)])
    pips = sum(added) - sum(taken)
    if pips < 0:
        return f"0 points, as {terms} is less than nothing"
    words = counted(points, "point")
    if pips != points:
        words = f"{counted(pips, 'pip')}, rounded to {words}"
    return f"{terms} = {words}" if len(added) + len(taken) > 1 else words


def _describe_points(result: Round) -> str:
    """Say what the winner scored at the round's end, and how that came about."""
    rules = result.rules
    if any(award.reason == result.end for award in result.lost_awards):
        last = len(result.events) - 1
        lost = sum(award.points for award in result.lost_awards if award.event == last)
        return f"nothing: {counted(lost, 'point')} in all, {explain_loss(rules)}"
    capicua = sum(award.points for award in result.awards if award.reason == "capicua")
    if rules.score_pips:
        words = _describe_pips(result, result.points - capicua - rules.win_bonus)
        if rules.win_bonus:
            words += f", plus {rules.win_bonus} for the round"
    else:
        words = counted(rules.win_bonus, "point")
    if capicua:
        words += f", plus {capicua} for {bonus_name(rules, 'capicua')}"
    return words


def _describe_blocker(rules: Rules, result: Round, names: Names) -> str:
    blocker = result.events[last_play(result.events)].seat
    rival = (blocker + 1) % rules.players
    own, other = result.pips_left[blocker], result.pips_left[rival]
    favoured = "the round's leader" if rules.blocked == "blocker_or_leader" else "the blocker"
    tie = f", and {favoured} wins a tie" if own == other else ""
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


def weighs_pips(rules: Rules) -> bool:
    """Whether the pips left at a round's end can score, or decide a block."""
    return rules.score_pips or rules.blocked != "nobody"


def _describe_block(rules: Rules, result: Round, names: Names) -> str:
    if result.winner is None:
        lightest = "the lightest single hand" if rules.blocked == "lightest_seat" else "fewest pips"
        tie = f"Blocked, with a tie for {lightest}: nobody scored."
        verdict = tie if result.tied else "Blocked: nobody scored, as nobody wins a block here."
    elif rules.blocked in ("blocker", "blocker_or_leader"):
        winner, points = side_name(rules, result.winner, names), _describe_points(result)
        return f"{_describe_blocker(rules, result, names)}: {winner} scored {points}."
    else:
        reason = _describe_lightest(rules, result, result.winner, names)
        verdict = f"{reason} scored {_describe_points(result)}."
    if not weighs_pips(rules):
        return verdict
    return f"{verdict} {_describe_pips_left(rules, result, names)}"


def _describe_end(rules: Rules, result: Round, names: Names) -> str:
    if result.end == "target":
        pips = ", so no pips were paid" if rules.score_pips else ""
        return f"That reached the target of {rules.target} in mid-round{pips}."
    if result.end == "blocked" or result.winner is None:
        return _describe_block(rules, result, names)
    scorer = f"; {side_name(rules, result.winner, names)}" if rules.teams else " and"
    return f"{names[result.events[-1].seat]} went out{scorer} scored {_describe_points(result)}."


def describe_result(rules: Rules, result: Round, names: Names) -> str:
    """Say what a round's last tile earned in play, how the round ended and how it was scored."""
    index = last_play(result.events)
    play = result.events[index]
    awards = (*result.awards, *result.lost_awards)
    sentences = []
    if any((award.reason, award.event) == ("count", index) for award in awards):
        sentences.append(f"{names[play.seat]} {_describe_play(result, index)}.")
    sentences += _describe_pass_bonuses(result, range(index, len(result.events)), names)
    sentences.append(_describe_end(rules, result, names))
    return " ".join(sentences)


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


def _describe_single_round(rules: Rules, result: Round, names: Names) -> str:
    winner = winning_side(rules, result)
    if winner is None:
        return "Nobody won the round."
    won = f"{side_name(rules, winner, names)} won the round"
    if winner == result.winner:
        return f"{won}."
    gains = _gains(result)
    own = gains.pop(winner)
    return f"{won} on all the points scored in it, {own} against {' and '.join(map(str, gains))}."


def describe_match_end(rules: Rules, result: Round, names: Names) -> str:
    """Say how the match ended, or who won a single round. It is empty if the match goes on."""
    if _is_single_round(result):
        return _describe_single_round(rules, result, names)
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
