"""The equilibrium of `express-tiny` as `solve` first wrote it. It pins the order of the choices."""

from pathlib import Path

import pytest

from dominoes_agents import load_agent
from dominoes_agents.exploit import exact_exploitability
from dominoes_env import SOLVED_TABLES

TINY = SOLVED_TABLES["express-tiny"]
STORED = Path(__file__).parent / "equilibrium-3.safetensors"


@pytest.mark.parametrize("hands", [None, 120])
def test_it_concedes_what_it_did(hands):
    found = exact_exploitability(load_agent(STORED, TINY), TINY, hands)
    assert found.exploitability == pytest.approx(0.0005941201, abs=1e-9)
