"""The tree of one round behind OpenSpiel's `Game` and `State`."""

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
    """The preset that the parameters name, with the house rules among them."""
    before_mark = set(takewhile(_MARK.__ne__, parameters))
    given = {
        name: value
        for name, value in parameters.items()
        if name in before_mark or value != SPECIFICATION.get(name)
    }
    given.pop("pay_at_end", None)
    table = given.pop("table", "") or None
    return Rules.preset(table=table, **given)


def game_type(parameters: Mapping[str, Any], pays_in_play: bool = False) -> Any:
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
    """One round from scores of 0, which seat 0 opens with any tile. It pays points.

    All points are paid at the last step, since learners such as OpenSpiel's DQN and NFSP look only
    at their own turns and at the end. With `pay_at_end=False`, each is paid when it is earned.
    """

    def __init__(self, parameters: Mapping[str, Any] | None = None) -> None:
        self.rules = rules = read_rules(parameters or {})
        self.pay_at_end = flag("pay_at_end", (parameters or {}).get("pay_at_end", True))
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
        return most_tiles_in_play(self.rules)

    def new_initial_state(self) -> "DominoesState":
        return DominoesState(self, self._root)

    def state_after(self, history: Iterable[int]) -> "DominoesState":
        """The state after these chance outcomes and actions."""
        state = self.new_initial_state()
        for action in history:
            state.apply_action(action)
        return state

    def sample_state(self, view: View, seed: int | None = None) -> "DominoesState":
        """A state that fits a view of any round of a match; all such deals are equally likely.

        Seats are counted from the round's leader, and the scores at the deal are dropped.
        """
        history = sample_history(view, seed)
        self.require_same_round(view.rules)
        return self.state_after(history)

    def require_same_round(self, rules: Rules) -> None:
        """Refuse rules that differ from this game's within a round."""
        if not same_round(self.rules, rules):
            raise DominoesError(f"this OpenSpiel game is of {self.rules}, not of {rules}")

    def make_py_observer(self, kind: Any = None, parameters: Any = None) -> Observer | None:
        """None, as OpenSpiel expects, for all but the public events with one seat's tiles."""
        if isinstance(kind, dict):  # as OpenSpiel's C++ asks for the default kind
            kind, parameters = None, kind
        if parameters:
            raise DominoesError(f"an observer takes no parameters, not {parameters}")
        kind = kind or pyspiel.IIGObservationType(perfect_recall=False)
        is_seats = kind.public_info and kind.private_info == pyspiel.PrivateInfoType.SINGLE_PLAYER
        return Observer(self.rules, kind.perfect_recall) if is_seats else None


class DominoesState(pyspiel.State):
    """A position of the round, with the hidden tiles."""

    pay_at_end = True

    def __init__(self, game: DominoesGame, node: Node) -> None:
        super().__init__(game)
        self.node = node
        if not game.pay_at_end:  # or every clone would take longer
            self.pay_at_end = False

    def __reduce__(self) -> tuple[Any, ...]:
        return DominoesGame.state_after, (self.get_game(), self.history())

    def __str__(self) -> str:
        return whole_state(self.node)

    def current_player(self) -> int:
        return self.node.player

    def is_terminal(self) -> bool:
        return self.node.player == TERMINAL

    def returns(self) -> list[float]:
        return self._due(self.node.returns)

    def rewards(self) -> list[float]:
        return self._due(self.node.returns if self.pay_at_end else self.node.rewards)

    def _due(self, points: tuple[float, ...]) -> list[float]:
        return [0.0] * len(points) if self.pay_at_end and not self.is_terminal() else list(points)

    def chance_outcomes(self) -> list[tuple[int, float]]:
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
        """`player`, if there is such a seat."""
        return whole_number("player", player, 0, self.node.rules.players - 1)

    def view(self, player: int) -> View:
        """Only what that seat may know, as our agents take it."""
        return self.node.view(self.seat(player))

    def resample_from_infostate(self, player: int, sampler: Callable[[], float]) -> "DominoesState":
        """A state that `player` cannot tell from this one. `sampler` gives numbers from 0 to 1."""
        if self.node.player < 0:
            raise DominoesError("a state can be resampled only while a seat is on turn")
        game: DominoesGame = self.get_game()
        return game.sample_state(self.view(player), int(sampler() * 2**53))


def load_game(rules: Rules | str, pay_at_end: bool = True) -> DominoesGame:
    """The game that `pyspiel.load_game` makes from these rules as parameters."""
    return DominoesGame(asdict(resolve_rules(rules)) | {"pay_at_end": pay_at_end})
