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
    """Read a position as JSON from each line, and answer it with a line: a move, or an error."""

    agent: tyro.conf.Positional[str]
    """A name, a run folder, a checkpoint, an .onnx file or module:attribute, with any
    options after commas."""
    seed: int = 0
    """With the position, it fixes the agent's random choices."""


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
