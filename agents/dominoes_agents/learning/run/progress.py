"""A run's progress bar."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from dominoes_agents.learning.learner import Learner
from dominoes_agents.support.progress import progress_bar

Report = Callable[[Learner], object]


def _strength(point: dict[str, Any]) -> str:
    if "exploitability" in point:
        return f"exploitability {point['exploitability']['greedy']:.3f}"
    *_, rival = point["wins"]
    if "points" in point:
        return f"{point['points'][rival][0]:+.2f} points against {rival}"
    return f"{point['wins'][rival][0]:.0%} against {rival}"


@contextlib.contextmanager
def progress_shown(report: Report, shown: bool) -> Iterator[Report]:
    """`report`, with a bar if it is to be `shown`. The bar starts with the first call."""
    bar = progress_bar("{task.fields[status]}")
    task = bar.add_task("training", total=1, status="")

    def show_and_report(learner: Learner) -> None:
        bar.start()
        status = f"{learner.steps:,} steps, {_strength(learner.curve[-1])}"
        bar.update(task, completed=learner.progress, status=status)
        report(learner)

    try:
        yield show_and_report if shown else report
    finally:
        if bar.live.is_started:
            bar.stop()
