"""`dominoes-rl bot`, which lets another program ask an agent for moves over a pipe."""

import contextlib
import functools
import json
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO

import tyro

from dominoes_agents.cli.options import parse
from dominoes_agents.core.agent import Agent, training_notes
from dominoes_agents.interactive.opinions import answer_of
from dominoes_agents.loading.agents import load_agent
from dominoes_agents.loading.names import read_name
from dominoes_env import DominoesError, Rules
from dominoes_env.errors import resolve_seed
from dominoes_env.match.position_input import LONGEST_POSITION, parse_position


@dataclass(kw_only=True)
class BotOptions:
    """Let another program ask an agent for moves. Each line of standard input is a position in
    JSON. Each line of standard output is the answer in JSON: a move, or an error."""

    agent: tyro.conf.Positional[str]
    """The agent: a built-in name such as ppo, a run folder, a checkpoint, an .onnx file or
    module:attribute. Options may follow after commas."""
    seed: int = 0
    """The seed of the agent's random choices. The same seed and position give the same move."""


def _lines(source: BinaryIO) -> Iterator[bytes]:
    """Yield each line. Of one that is too long, keep only enough to tell that it is."""
    while line := source.readline(LONGEST_POSITION + 1):
        rest = line
        while len(rest) > LONGEST_POSITION and not rest.endswith(b"\n"):
            rest = source.readline(LONGEST_POSITION + 1)
        yield line


def _answer(line: bytes, agent_for: Callable[[Rules], Agent], seed: int) -> dict[str, Any]:
    try:
        view = parse_position(line)
        position_seed = seed ^ zlib.crc32(view.records.tobytes())
        return answer_of(agent_for(view.rules), view, position_seed)
    except DominoesError as error:
        return {"error": str(error)}


def run(arguments: Sequence[str]) -> None:
    options = parse(BotOptions, "bot", arguments)
    name = read_name(options.agent)
    answers = sys.stdout
    seed = resolve_seed(name.seed_or(options.seed)) % 2**64

    @functools.lru_cache(32)
    def agent_for(rules: Rules) -> Agent:
        agent = load_agent(name, rules, seed)
        for note in training_notes(agent):
            print(note, file=sys.stderr)
        return agent

    with contextlib.redirect_stdout(sys.stderr):  # what a user's agent prints is no answer
        for line in _lines(sys.stdin.buffer):
            print(json.dumps(_answer(line, agent_for, seed)), file=answers, flush=True)
            if answers.closed:
                return
