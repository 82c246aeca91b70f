"""OpenSpiel's `Game` and `State` for one round of dominoes, over the tree in `tree.py`."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict
from itertools import takewhile
from typing import Any

import pyspiel

from dominoes_env.errors import DominoesError, flag, whole_number
from dominoes_env.match.view import View
from dominoes_env.openspiel.observers import Observer, whole_state
from dominoes_env.openspiel.tree import CHANCE, TERMINAL, Node, most_tiles_in_play, sample_history
from dominoes_env.rules import MOST_PLAYERS, Rules, resolve_rules, same_round
from dominoes_env.task import Task
from dominoes_env.tiles import TILES

DEFAULTS: dict[str, Any] = {"table": "", "pay_at_end": True} | asdict(Rules.preset())

# OpenSpiel fills in one default for each parameter left out, but ours depend on the variant, and a
# filled-in False looks like a given one. It appends them in the order of their names, so a name
# that sorts first marks where the given ones end.
_MARK = "_defaults"
SPECIFICATION = {_MARK: True} | DEFAULTS


def read_rules(parameters: Mapping[str, Any]) -> Rules:
    """Return the preset that the parameters name, with the house rules among them."""
    before_mark = set(takewhile(lambda name: name != _MARK, parameters))
    given = {
        name: value
        for name, value in parameters.items()
        if name in before_mark or value != SPECIFICATION.get(name)
    }
    given.pop("pay_at_end", None)
    table = given.pop("table", "") or None
    return Rules.preset(table=table, **given)


def game_type(parameters: Mapping[str, Any], pays_in_play: bool = False) -> Any:
    """Describe the game to OpenSpiel. `parameters` has each parameter's default."""
    kinds = pyspiel.GameType
    return kinds(
        short_name="python_dominoes_rl",
        long_name="One round of dominoes, from dominoes-rl",
        dynamics=kinds.Dynamics.SEQUENTIAL,
        chance_mode=kinds.ChanceMode.EXPLICIT_STOCHASTIC,
        information=kinds.Information.IMPERFECT_INFORMATION,
        utility=kinds.Utility.ZERO_SUM,
        reward_model=kinds.RewardModel.REWARDS if pays_in_play else kinds.RewardModel.TERMINAL,
        max_num_players=MOST_PLAYERS,
        min_num_players=2,
        provides_information_state_string=True,
        provides_information_state_tensor=True,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification=parameters,
    )


class DominoesGame(pyspiel.Game):
    """One round of dominoes as a `pyspiel.Game`. Create it with `load_game`.

    Both scores start at 0, seat 0 opens with any tile, and the rewards are points.

    Args:
        parameters: OpenSpiel's game parameters: `table`, any fields of `Rules`, and `pay_at_end`.
    """

    def __init__(self, parameters: Mapping[str, Any] | None = None) -> None:
        parameters = parameters or {}
        self.rules = rules = read_rules(parameters)
        """The rules of the round."""
        self.pay_at_end = flag("pay_at_end", parameters.get("pay_at_end", True))
        """Whether all reward is given at the last step, rather than when the points are scored."""
        self._root = Node.root(rules)
        most_points = Task(rules, "round", "points").forfeit_cost
        info = pyspiel.GameInfo(
            num_distinct_actions=rules.num_actions,
            max_chance_outcomes=rules.num_tiles,
            num_players=rules.players,
            min_utility=-most_points,
            max_utility=most_points,
            utility_sum=0.0,
            max_game_length=most_tiles_in_play(rules),
        )
        kind = game_type(DEFAULTS, rules.scores_in_play and not self.pay_at_end)
        super().__init__(kind, info, asdict(rules) | {"pay_at_end": self.pay_at_end})

    def __reduce__(self) -> tuple[Any, ...]:
        return load_game, (self.rules, self.pay_at_end)

    def max_chance_nodes_in_history(self) -> int:
        """Return the most tiles that chance can deal and draw in a round."""
        return most_tiles_in_play(self.rules)

    def new_initial_state(self) -> "DominoesState":
        """Return the state before any tile is dealt."""
        return DominoesState(self, self._root)

    def state_after(self, history: Iterable[int]) -> "DominoesState":
        """Return the state reached from the initial state by these chance outcomes and actions."""
        state = self.new_initial_state()
        for action in history:
            state.apply_action(action)
        return state

    def sample_state(self, view: View, seed: int | None = None) -> "DominoesState":
        """Sample a state uniformly from those that are consistent with a view.

        The view may come from any round of a match. In the state, the seats are renumbered so that
        the round's leader is seat 0, and the scores from earlier rounds are dropped.
        """
        history = sample_history(view, seed)
        self.require_same_round(view.rules)
        return self.state_after(history)

    def require_same_round(self, rules: Rules) -> None:
        """Refuse rules that differ from this game's within a round."""
        if not same_round(self.rules, rules):
            raise DominoesError(f"this OpenSpiel game is of {self.rules}, not of {rules}")

    def make_py_observer(self, kind: Any = None, parameters: Any = None) -> Observer | None:
        """Return an observer of the public events and one seat's tiles.

        For any other kind of observation the result is None, as OpenSpiel expects.
        """
        if isinstance(kind, dict):  # as OpenSpiel's C++ asks for the default kind
            kind, parameters = None, kind
        if parameters:
            raise DominoesError(f"an observer takes no parameters, not {parameters}")
        kind = kind or pyspiel.IIGObservationType(perfect_recall=False)
        if kind.public_info and kind.private_info == pyspiel.PrivateInfoType.SINGLE_PLAYER:
            return Observer(self.rules, kind.perfect_recall)
        return None


class DominoesState(pyspiel.State):
    """A position in a round, including the hidden tiles, as a `pyspiel.State`."""

    pay_at_end = True

    def __init__(self, game: DominoesGame, node: Node) -> None:
        super().__init__(game)
        self.node = node
        if not game.pay_at_end:  # an attribute of its own makes every clone of a state slower
            self.pay_at_end = False

    def __reduce__(self) -> tuple[Any, ...]:
        return DominoesGame.state_after, (self.get_game(), self.history())

    def __str__(self) -> str:
        return whole_state(self.node)

    def current_player(self) -> int:
        """Return the seat that acts next, or OpenSpiel's id for a chance or terminal node."""
        return self.node.player

    def is_terminal(self) -> bool:
        """Return whether the round is over."""
        return self.node.player == TERMINAL

    def returns(self) -> list[float]:
        """Return the sum of each seat's rewards so far."""
        return self._due(self.node.returns)

    def rewards(self) -> list[float]:
        """Return each seat's reward since the last decision."""
        return self._due(self.node.returns if self.pay_at_end else self.node.rewards)

    def _due(self, points: tuple[float, ...]) -> list[float]:
        """Return `points`, or zeros while `pay_at_end` holds them back."""
        return [0.0] * len(points) if self.pay_at_end and not self.is_terminal() else list(points)

    def chance_outcomes(self) -> list[tuple[int, float]]:
        """List the id of each tile that can be dealt or drawn next, with its probability."""
        return list(self.node.outcomes.items())

    def _legal_actions(self, player: int) -> list[int]:
        return self.node.legal_actions

    def _apply_action(self, action: int) -> None:
        self.node = self.node.after(action)

    def _action_to_string(self, player: int, action: int) -> str:
        rules = self.node.rules
        if player == CHANCE:
            return f"tile {TILES[whole_number('a tile', action, 0, rules.num_tiles - 1)]}"
        return str(rules.move_of(whole_number("an action", action, 0, rules.num_actions - 1)))

    def seat(self, player: int) -> int:
        """Return `player`, after checking that there is such a seat."""
        return whole_number("player", player, 0, self.node.rules.players - 1)

    def view(self, player: int) -> View:
        """Return what that seat knows, as the `View` that this project's agents take."""
        return self.node.view(self.seat(player))

    def resample_from_infostate(self, player: int, sampler: Callable[[], float]) -> "DominoesState":
        """Sample a state in which `player` has the same information state as in this one.

        Args:
            player: The seat whose information is preserved.
            sampler: A function that returns random numbers between 0 and 1.
        """
        if self.node.player < 0:
            raise DominoesError("a state can be resampled only while a seat is on turn")
        game: DominoesGame = self.get_game()
        return game.sample_state(self.view(player), int(sampler() * 2**53))


def load_game(rules: Rules | str, pay_at_end: bool = True) -> DominoesGame:
    """Create the OpenSpiel game for some rules, as `pyspiel.load_game` would.

    Args:
        rules: A `Rules` object, or the name of a table such as `"express-2"`.
        pay_at_end: Whether to give all reward at the last step. That suits learners such as
            OpenSpiel's DQN and NFSP, which see rewards only on their own turns and at the end. With
            False, points are rewarded when they are scored.
    """
    return DominoesGame(asdict(resolve_rules(rules)) | {"pay_at_end": pay_at_end})
