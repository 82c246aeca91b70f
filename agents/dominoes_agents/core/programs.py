"""Provides `program=COMMAND`: an agent that is a process, and answers positions line by line."""

import json
import shlex
import shutil
from pathlib import Path
from typing import Any, cast

import numpy as np

from dominoes_agents.core.agent import Agent
from dominoes_agents.core.answers import AgentError, legal_action
from dominoes_agents.support.option_syntax import exists
from dominoes_agents.support.process import LineProcess, MismatchedAnswerError, ProcessError
from dominoes_env import Array, DominoesError, Rules, View, Views
from dominoes_env.match.position_format import move_texts

_LONGEST_WAIT = 86_400  # seconds


def _split_command(command: str) -> list[str]:
    try:
        words = [command] if exists(command) else shlex.split(command)
    except ValueError as error:
        raise DominoesError(f"cannot split program={command} into words: {error}") from None
    if not words or not shutil.which(words[0]):
        raise DominoesError(
            f"cannot start program={command}: its first word must be a command on the PATH, "
            "or an executable file such as ./bot"
        )
    return words


def _read_move(line: bytes) -> str:
    try:
        answer = json.loads(line)
    except (ValueError, RecursionError):
        answer = None
    match answer:
        case {"move": str(move)}:
            return move
        case {"error": error}:
            raise ProcessError(f"answered with an error: {error!s:.500}")
    shown = line.decode(errors="replace")
    raise ProcessError(f'answered {shown!r:.200}, which is not like {{"move": "6-3"}}')


def _parse_action(move: str, view: View, row: int, earlier_move: str | None) -> int:
    """Read a move that is illegal or unusually written. `earlier_move` is the answer before."""
    try:
        return legal_action(view, move, row)
    except AgentError as error:
        hint = ". That was its answer to the position before too: it may have answered that twice"
        raise MismatchedAnswerError(f"{error}{hint if move == earlier_move else ''}") from None


def _require_seconds(option: str, value: Any) -> float:
    if type(value) not in (int, float) or not 0 < value <= _LONGEST_WAIT:
        raise DominoesError(
            f"{option} must be seconds, above 0 and up to {_LONGEST_WAIT:,}, not {value!r:.60}"
        )
    return cast(float, value)


class ProgramAgent(Agent):
    """An agent that asks a program, which is started with the first position.

    It has `timeout` seconds for each answer, and `grace` seconds to end once its input is closed.
    """

    value_name = "choice"
    batch_size = 256
    checks_own_answers = True

    def __init__(self, command: str, rules: Rules, timeout: Any = 30, grace: Any = 10) -> None:
        timeout = _require_seconds("timeout", timeout)
        grace = _require_seconds("grace", grace)
        super().__init__(f"program={command}", rules)
        words = _split_command(command)
        self.files = tuple(Path(word) for word in words if exists(word))
        self._process = LineProcess(words, Path.cwd(), timeout, grace)

    def act(self, views: Views) -> Array:
        self._check(views)
        masks = views.observe()[1]
        actions: list[int] = []
        texts = move_texts(self.rules)
        action_of = {text: action for action, text in enumerate(texts)}

        def read_answer(line: bytes) -> None:
            row = len(actions)
            move = _read_move(line)
            if move in action_of and masks[row, action_of[move]]:
                actions.append(action_of[move])
            else:
                earlier_move = texts[actions[-1]] if actions else None
                actions.append(_parse_action(move, views[row], row, earlier_move))

        try:
            self._process.ask(views.json_lines(), len(views), read_answer)
        except ProcessError as error:
            row = min(len(actions), len(views) - 1)
            position = next(views[[row]].json_lines())
            raise AgentError(f"{error}\nThe position: {position}", row) from None
        return np.array(actions, np.int64)
