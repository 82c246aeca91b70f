"""Schedules: by what factor the learning rate is multiplied as a run goes from 0 to 1."""

import math
from collections.abc import Callable

from dominoes_agents.support.user_code import name_of
from dominoes_agents.support.user_errors import blamed
from dominoes_env import DominoesError

Schedule = Callable[[float], float]
SCHEDULES: dict[str, Schedule] = {
    "linear": lambda progress: 1 - progress,
    "constant": lambda progress: 1.0,
}


def factor_at(schedule: Schedule, progress: float) -> float:
    with blamed(f"the schedule {name_of(schedule)} failed to give a number"):
        factor = float(schedule(progress))
    if not 0 <= factor < math.inf:
        raise DominoesError(
            f"the schedule {name_of(schedule)} must give a factor of 0 or more, but at "
            f"{progress:.3g} it gave {factor}"
        )
    return factor
