"""How fast `collect` is beside the arena, and how much memory it takes beyond its result."""

import json

from benchmarks.processes import PRINT_PEAK_MB, run_python
from benchmarks.table import Table, figure
from benchmarks.timing import Effort

_AGENT = "generalist,greedy=false"
_CODE = """
import json, time
from dominoes_agents import collect
from dominoes_agents.arena import Arena

agent, table, decisions = {agent!r}, {table!r}, {decisions}
collect(agent, table, 1, progress=False)
{print_peak}
start = time.perf_counter()
data = collect(agent, table, decisions, progress=False)
collected = time.perf_counter()
data.save("data.npz")
saved = time.perf_counter()
{print_peak}
arena = Arena([agent, agent], table, int(data.episodes[-1]) + 1)
moves = sum(block.moves_made for block in arena.play())
arena_rate = moves / (time.perf_counter() - saved)
size = sum(array.nbytes for array in data.values()) / 1e6
print(json.dumps([len(data.actions), collected - start, saved - collected, arena_rate, size]))
"""


def against_the_arena(effort: Effort) -> Table:
    columns = ["table", "decisions", "collecting, s", "saving, s", "rate against the arena"]
    table = Table([*columns, "result, MB", "further memory, MB"])
    for name in ("draw-2", "express-pairs"):
        for decisions in (1000,) if effort.quick else (100_000, 1_000_000):
            code = _CODE.format(
                agent=_AGENT, table=name, decisions=decisions, print_peak=PRINT_PEAK_MB
            )
            before, after, figures = map(json.loads, run_python(code)[1].splitlines())
            rows, collecting, saving, arena_rate, size = figures
            ratio = f"{figure(rows / collecting / arena_rate)}×"
            further = f"{after - before - size:.0f}"
            table.add(f"`{name}`", decisions, collecting, saving, ratio, size, further)
    return table
