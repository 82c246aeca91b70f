"""A kernel that counts how often each row is done."""

import numpy as np

from dominoes_env.engine import STREAM, random_below
from dominoes_env.jit import for_each_row


@for_each_row
def visit(row, visits, streams, effort):
    for _ in range(effort):
        visits[row] += random_below(streams[row], 2) > 1  # never, but it takes time
    visits[row] += 1


def visits_after(count, thread_count, effort=1):
    visits = np.zeros(count, np.int64)
    visit(count, thread_count, visits, np.zeros(count, STREAM), effort)
    return visits.tolist()
