"""`Layout` and the observation's named parts. `engine/observation.py` fills them in."""

import functools
import math
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from dominoes_env.errors import DominoesError, flag, lowercase
from dominoes_env.jit.guarded import sealed
from dominoes_env.rules import HIGHEST_COUNT, Rules, resolve_rules

ENV_VERSION = 0
"""The version in the environments' ids, such as the 0 in `dominoes/draw-v0`.

It increases with any change that could alter observations or rewards.
"""
History = bool | Literal["full"]
"""Whether the round's events follow the observation; "full" adds the seat's own drawn tiles."""


class Part(NamedTuple):
    """One part of the observation. A size that depends on the rules is given by its name."""

    name: str
    dimensions: tuple[str | int, ...]
    highest: int | str
    meaning: str
    needs_count_ends: bool = False


PARTS = (
    Part("hand", ("tiles",), 1, "the tiles that the seat holds"),
    Part("laid", ("players", "tiles"), 1, "the tiles that each seat has laid"),
    Part("ends", ("suits",), 4, "open ends of each suit, the spinner's free arms included"),
    Part("spinner", ("suits",), 1, "the spinner's suit, once it is laid"),
    Part("absent_doubles", ("suits",), 1, "doubles that a forced opening showed nobody to hold"),
    Part("voids", ("players", "suits"), 1, "suits that passes and draws show each seat to lack"),
    Part(
        "suit_caps",
        ("players", "suits"),
        "tiles",
        "where draws have put a void in doubt, the most such tiles the seat can hold; else 0",
    ),
    Part("left_open", ("players", "suits"), "tiles", "how often each seat left each suit open"),
    Part("hand_sizes", ("players",), "tiles", "tiles in each hand"),
    Part("leader", ("players",), 1, "who leads this round"),
    Part("turn", ("players",), 1, "who is on turn; all 0 once the episode is over"),
    Part("scores", ("sides",), 100, "each side's score in percent of the target, rounded down"),
    Part("points_to_win", ("sides",), 127, "the points that each side still needs, up to 127"),
    Part("boneyard_size", (1,), "tiles", "tiles neither in a hand nor laid"),
    Part("double_ends", ("suits",), 4, "how many of each suit's `ends` are on its double", True),
    Part("counting_doubles", ("suits",), 1, "doubles that count, with a long side uncovered", True),
    Part("count", (1,), HIGHEST_COUNT, "the count", True),
    Part(
        "history",
        ("events", 4),
        9,
        "one row an event: kind (0 padding, 1 play, 2 draw, 3 pass, 4 play on a double), "
        "seat, touching, left open",
    ),
)

OFFSETS = np.dtype([(name, np.uint32) for name in (*(part.name for part in PARTS), "size", "full")])


def read_history(history: Any) -> History:
    try:
        return "full" if lowercase(history) == "full" else flag("history", history)
    except ValueError:
        raise DominoesError(f"history must be true, false or 'full', not {history!r:.60}") from None


def _most_events(rules: Rules) -> int:
    """Return the rows that a history needs: each play with its passes, and each draw."""
    dealt = rules.players * rules.hand_size
    plays = rules.num_tiles if rules.drawing else dealt
    return plays * rules.players + (plays - dealt) + 1


@dataclass(frozen=True)
class Layout:
    """The structure of the flat int8 observation: the name, shape and position of each part.

    An environment has one as `env.layout`. docs/reference/observation.md explains the parts.
    """

    rules: Rules
    """The rules, which determine the size of each part."""
    history: History = False
    """Whether the observation ends with the sequence of the round's public events. With `"full"`,
    that sequence also shows the tiles that the observing seat drew."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "rules", resolve_rules(self.rules))
        object.__setattr__(self, "history", read_history(self.history))

    def __reduce__(self) -> tuple[Any, ...]:
        return layout_of, (self.rules, self.history)

    @functools.cached_property
    def _sizes(self) -> dict[str | int, int]:
        return {
            "tiles": self.rules.num_tiles,
            "suits": self.rules.num_suits,
            "players": self.rules.players,
            "sides": self.rules.num_sides,
            "events": _most_events(self.rules) if self.history else 0,
        }

    @property
    def _parts(self) -> list[Part]:
        return [part for part in PARTS if self.rules.count_ends or not part.needs_count_ends]

    def _resolve(self, size: str | int) -> int:
        return size if isinstance(size, int) else self._sizes[size]

    @functools.cached_property
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """A dict from each part's name to its shape, in the order in which the parts appear."""
        return {part.name: tuple(map(self._resolve, part.dimensions)) for part in self._parts}

    @functools.cached_property
    def offsets(self) -> NDArray[Any]:
        """One `OFFSETS` record, for kernels."""
        starts = np.cumsum([0, *(math.prod(self.shapes.get(part.name, [0])) for part in PARTS)])
        return sealed(np.array([(*starts, self.history == "full")], OFFSETS))

    @functools.cached_property
    def size(self) -> int:
        """The length of an observation."""
        return int(self.offsets["size"][0])

    @property
    def state_size(self) -> int:
        """The length of a global state, which is an observation followed by all hidden tiles."""
        return self.size + (self.rules.players + 1) * self.rules.num_tiles

    def split(self, observation: Any) -> dict[str, Any]:
        """Split an observation or a global state into its named parts, without copying.

        Args:
            observation: A NumPy array or a torch tensor, with any leading batch dimensions.

        Returns:
            A dict from each part's name to its values. A state has two more parts. `hands` has
            every hand, starting from seat 0. `boneyard` has each tile's position in the drawing
            order, counted from 1, or 0 if the tile is not in the boneyard.
        """
        *batch, size = observation.shape
        shapes = dict(self.shapes)
        if size == self.state_size:
            tiles = self.rules.num_tiles
            shapes |= {"hands": (self.rules.players, tiles), "boneyard": (tiles,)}
        elif size != self.size:
            raise DominoesError(
                f"this layout's observations have {self.size} numbers and its states "
                f"{self.state_size}, not {size}. Are its rules and its history the right ones?"
            )
        parts, start = {}, 0
        for name, shape in shapes.items():
            stop = start + math.prod(shape)
            parts[name], start = observation[..., start:stop].reshape((*batch, *shape)), stop
        return parts

    def check(self, observations: Any, masks: Any) -> tuple[NDArray[np.int8], NDArray[np.int8]]:
        """Validate a batch of observations and action masks, and return both as int8 arrays.

        Values that no environment could produce, such as normalised ones, raise `DominoesError`. If
        the observations have a history and this layout has none, the history is removed.
        """
        observations, masks = np.asarray(observations), np.asarray(masks)
        self.check_shapes(observations.shape, masks.shape)
        if not ((masks == 0) | (masks == 1)).all():
            raise DominoesError("a mask must hold 1 for each legal action and 0 for the others")
        observations = observations[:, : self.size]
        if not self._could_be_observed(observations):
            raise DominoesError(
                f"this is no observation of {self.rules}: give the environment's own whole "
                "numbers, not normalised, clipped or NaN"
            )
        return np.ascontiguousarray(observations, np.int8), masks.astype(np.int8)

    def check_shapes(self, observations: tuple[int, ...], masks: tuple[int, ...]) -> None:
        """Refuse the shapes of a batch that is not from these rules."""
        sizes = (self.size, layout_of(self.rules, True).size)
        fits = len(observations) == 2 and observations[1] in sizes
        if not fits or masks != (observations[0], self.rules.num_actions):
            raise DominoesError(
                f"{self.rules} has observations of size {self.size} and masks of size "
                f"{self.rules.num_actions}, not of shapes {observations} and {masks}"
            )

    def _could_be_observed(self, observations: NDArray[Any]) -> bool:
        """Return whether all values are whole and in range, and every tile is accounted for."""
        if not ((observations >= 0) & (observations <= self.highest)).all():
            return False
        whole = observations.astype(np.int8, copy=False)
        parts = self.split(whole)
        placed = parts["laid"].sum(axis=(1, 2)) + parts["hand_sizes"].sum(axis=1)
        adds_up = placed + parts["boneyard_size"][:, 0] == self.rules.num_tiles
        return bool((whole == observations).all() and adds_up.all())

    @functools.cached_property
    def highest(self) -> NDArray[np.int8]:
        """The largest value of each entry of an observation."""
        highest = np.array([self._resolve(part.highest) for part in self._parts], np.int8)
        return np.repeat(highest, [math.prod(shape) for shape in self.shapes.values()])

    def observation_space(self) -> spaces.Space[Any]:
        """Return the Gymnasium `Dict` space with the keys `observation` and `action_mask`."""
        return spaces.Dict(
            observation=spaces.Box(0, self.highest, dtype=np.int8),
            action_mask=spaces.Box(0, 1, (self.rules.num_actions,), np.int8),
        )

    def state_space(self) -> spaces.Box:
        """Return the Gymnasium space of the global state, for a centralised critic.

        A state is seat 0's observation, followed by every hand and by the order of the boneyard.
        """
        tiles = self.rules.num_tiles
        hidden = np.repeat(np.array([1, tiles], np.int8), [self.rules.players * tiles, tiles])
        return spaces.Box(0, np.concatenate([self.highest, hidden]), dtype=np.int8)


@functools.lru_cache(maxsize=256)
def layout_of(rules: Rules, history: History = False) -> Layout:
    """Return a shared `Layout`, whose offsets are worked out only once."""
    return Layout(rules, history)
