"""What a seat knows at a node, as OpenSpiel takes it: as text, and as the environments' array."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from dominoes_env.match.observation import layout_of
from dominoes_env.openspiel.tree import TERMINAL, Node
from dominoes_env.rules import Rules
from dominoes_env.tiles import Event


def _labelled(name: str, things: Iterable[Any]) -> str:
    return " ".join([name, *map(str, things)])


def _event_text(event: Event) -> str:
    drawn = f"({event.tile})" if event.kind == "draw" and event.tile else ""
    return f"{event.seat}:{event.move or event.kind}{drawn}"


def whole_state(node: Node) -> str:
    """Write every hand as it was dealt, and the events with every drawn tile."""
    hands = [
        _labelled(f"seat {seat} dealt", node.dealt(seat)) for seat in range(node.rules.players)
    ]
    return "\n".join([*hands, _labelled("events", map(_event_text, node.events))])


def information_state(node: Node, seat: int) -> str:
    """Write all that a seat has seen. Saved policies are keyed by it, so it must never change."""
    if seat not in node.information_states:
        parts = [
            _labelled(f"seat {seat} dealt", node.dealt(seat)),
            _labelled("events", map(_event_text, node.events_seen(seat))),
        ]
        if node.player == TERMINAL:
            parts.append(_labelled("scores", node.view(seat).scores))
        node.information_states[seat] = " | ".join(parts)
    return node.information_states[seat]


def observation(node: Node, seat: int) -> str:
    """Write what a seat knows of the present position, without the order of the events."""
    if node.records is None:
        return _labelled(f"seat {seat} holds", node.dealt(seat))
    view = node.view(seat)
    plain_ends = (Counter(view.ends) - Counter(view.double_ends)).elements()
    ends = [*plain_ends, *(f"{end}@{end}-{end}" for end in view.double_ends)]
    laid = sorted((event.seat, event.move.tile) for event in view.events if event.move)
    voids = [f"{other}:{suit}" for other, suits in enumerate(view.voids) for suit in sorted(suits)]
    parts = [
        _labelled(f"seat {seat} holds", view.hand),
        _labelled("ends", ends),
        _labelled("laid", (f"{other}:{tile}" for other, tile in laid)),
        _labelled("voids", voids),
        _labelled("hand sizes", view.hand_sizes),
        _labelled("scores", view.scores),
        "over" if view.is_over else f"turn {view.current_player}",
    ]
    return " | ".join(parts)


class Observer:
    """OpenSpiel reads `tensor`, and its named parts in `dict`, after each `set_from`."""

    def __init__(self, rules: Rules, perfect_recall: bool) -> None:
        self._layout = layout_of(rules, "full" if perfect_recall else False)
        self._describe = information_state if perfect_recall else observation
        self.tensor = np.zeros(self._layout.size, np.float32)
        parts = self._layout.split(self.tensor)
        self.dict = {name: part for name, part in parts.items() if part.size}

    def set_from(self, state: Any, player: int) -> None:
        if state.node.records is not None:
            self.tensor[:] = state.view(player).observe(self._layout.history)["observation"]
            return
        self.tensor[:] = 0
        self.dict["hand"][[tile.id for tile in state.node.dealt(state.seat(player))]] = 1
        self.dict["leader"][-player] = 1

    def string_from(self, state: Any, player: int) -> str:
        return self._describe(state.node, state.seat(player))
