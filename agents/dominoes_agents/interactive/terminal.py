"""Lets a person play a match by typing moves at a terminal."""

import string
import sys

from dominoes_agents.core.agent import training_notes
from dominoes_agents.interactive.commentary import describe_opening
from dominoes_agents.interactive.live_match import LiveMatch
from dominoes_env import DominoesError, IllegalMoveError, Move
from dominoes_env.render.narration import (
    describe_match_end,
    describe_result,
    describe_sum,
    describe_turns,
)
from dominoes_env.render.rulebook import describe_rules
from dominoes_env.render.scene import Scene
from dominoes_env.render.text import draw_text

_HELP = "Type a move such as 6-3 (touching half first) or its number, or hint, rules or quit."
_COUNT_HELP = "6-3@6-6 goes on the double, and 6-3 on a plain 6. (+10) is what a move scores."


def _show_help(live: LiveMatch) -> None:
    print(_HELP)
    if live.rules.count_ends:
        print(_COUNT_HELP)


def _with_points(move: Move | str, points: int | None) -> str:
    return f"{move} (+{points})" if points else str(move)


def _show_round(live: LiveMatch, scene: Scene, told: int) -> None:
    """Tell a round's events after the first `told`, and draw the table where they lead."""
    opening = describe_opening(scene)
    if opening and not told:
        print("", opening, sep="\n")
    if turns := describe_turns(scene, live.names, told):
        print("", *turns, sep="\n")
    if scene.result:
        ending = scene.rules, scene.result, live.names
        words = f"{describe_result(*ending)} {describe_match_end(*ending)}".strip()
    elif terms := describe_sum(scene):
        words = f"The count is {terms} = {scene.count}."
    else:
        words = ""
    print(f"\n{draw_text(scene, live.names, words)}")


def _show(live: LiveMatch, scenes: list[Scene], told: int) -> None:
    """Show each round's last scene. Of the first round, `told` events have been told already."""
    for scene in scenes:
        if scene.result or scene is scenes[-1]:
            _show_round(live, scene, told)
            told = 0


def _show_hint(live: LiveMatch, agent: str) -> None:
    opinion = live.hint(agent)
    print(*opinion.notes, f"{opinion.agent}: {opinion.value_name}", sep="\n")
    moves = [_with_points(ranked.move, ranked.points) for ranked in opinion.moves]
    width = max(map(len, moves))
    for move, ranked in zip(moves, opinion.moves, strict=True):
        print(f"  {move:{width}} {ranked.text:>8}")


def _take_turn(live: LiveMatch, hints: str) -> bool:
    """Ask until a move is made, and say whether one was."""
    points = live.move_points()
    numbered = {str(number): move for number, move in enumerate(points, 1)}
    menu = "   ".join(
        f"{number}) {_with_points(move, points[move])}" for number, move in numbered.items()
    )
    asks_for_help = {"", "help", "?", *string.digits} - numbered.keys()
    while not sys.stdout.closed:
        try:
            answer = input(f"Your moves: {menu}\n> ").strip().lower()
        except (EOFError, OSError):  # the latter from a terminal that hung up
            return False
        if answer in ("quit", "q"):
            return False
        try:
            if answer in ("hint", "h"):
                _show_hint(live, hints)
            elif answer == "rules":
                print(*describe_rules(live.rules), sep="\n")
            elif answer in asks_for_help:
                _show_help(live)
            else:
                live.reply_until_own_turn(after=numbered.get(answer, answer))
                return True
        except IllegalMoveError as error:
            print(f"Not played: {error}")
        except DominoesError as error:
            print(f"Nothing changed: {error}")
    return False


def play_in_terminal(live: LiveMatch, hints: str) -> None:
    """Play until the match ends or the person leaves."""
    # A stray byte, or an encoding with no box-drawing characters, should not end a match.
    for stream in (sys.stdin, sys.stdout):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")
    for seat, agent in live.agents.items():
        is_partner = live.rules.side_of(seat) == live.rules.side_of(live.seat)
        role = ", your partner" if is_partner else ""
        print(f"{live.names[seat]} is {agent.name}{role}.")
    for note in training_notes(*live.agents.values()):
        print(note)
    _show_help(live)
    step = told = 0
    while True:
        scenes = [scene for _, scene in live.scenes(step)]
        _show(live, scenes, told)
        step = live.step
        told = len(scenes[-1].events)
        if live.game.is_over or not _take_turn(live, hints):
            return
