"""Adapts our agents to OpenSpiel's policies and bots, and its policies and bots to our agents."""

import functools
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from dominoes_agents.core.agent import Agent, AgentError, probabilities_checked
from dominoes_agents.core.answers import read_probabilities
from dominoes_agents.core.consistency import CheckedProbabilities
from dominoes_env import Array, DominoesError, Rules, View, Views
from dominoes_env.errors import whole_number
from dominoes_env.match.observation import layout_of
from dominoes_env.openspiel import DominoesGame, DominoesState, load_game
from dominoes_env.rules import resolve_rules

# isort: split
# After the game, which says what to install if these are missing.
import pyspiel
from open_spiel.python.algorithms import ismcts, mcts
from open_spiel.python.policy import Policy

MakeBot = Callable[[DominoesGame, int, int], Any]
"""Makes an OpenSpiel bot from the game, a seat and a seed."""
_MOST_KEPT_STATES = 2**15
_WHY_PROBABILITIES = (
    "An OpenSpiel policy is the chance of every move, while AgentBot takes any agent"
)
_load_named = functools.lru_cache(maxsize=8)(pyspiel.load_game)


def _our_game(game: Any) -> DominoesGame | None:
    """Return our game, even from inside OpenSpiel's `cached_tree`, or None for another game."""
    if isinstance(game, pyspiel.Game) and game.get_type().short_name == "cached_tree":
        game = _load_named(str(game).removeprefix("cached_tree(game=").removesuffix(")"))
    return game if isinstance(game, DominoesGame) else None


def _view_on_turn(state: Any) -> View:
    is_foreign = isinstance(state, pyspiel.State) and not isinstance(state, DominoesState)
    if is_foreign and (game := _our_game(state.get_game())):
        state = game.state_after(state.history())
    if not isinstance(state, DominoesState) or state.current_player() < 0:
        raise DominoesError("an agent needs a state of python_dominoes_rl with a seat on turn")
    return state.view(state.current_player())


def _require_agent(agent: Any) -> Agent:
    if not isinstance(agent, Agent):
        raise DominoesError(f"give an agent from load_agent, not {agent!r:.60}")
    return agent


def _policy_at(state: Any, probabilities: Callable[[Views], Array]) -> dict[int, float]:
    view = _view_on_turn(state)
    legal = state.legal_actions()
    if len(legal) == 1:
        return {legal[0]: 1.0}
    return dict(zip(legal, probabilities(view.as_batch())[0, legal].tolist(), strict=True))


class AgentPolicy(Policy):
    """Wraps an `Agent` as an OpenSpiel `Policy` for all seats, for example to compute NashConv.

    A stochastic agent that does not implement `probabilities`, such as a search agent, is refused.
    Use `AgentBot` for those.
    """

    def __init__(self, agent: Agent) -> None:
        self.agent = _require_agent(agent)
        """The wrapped agent."""
        self._probabilities = CheckedProbabilities(agent, _WHY_PROBABILITIES)
        super().__init__(load_game(agent.rules), list(range(agent.rules.players)))

    def action_probabilities(self, state: Any, player_id: int | None = None) -> dict[int, float]:
        """Return a dict from each legal action of the current player to its probability."""
        try:
            policy = _policy_at(state, self._probabilities)
        except AgentError as error:
            raise AgentError(f"{self.agent.name} {error}") from error
        seat = state.current_player()
        if player_id not in (None, seat):
            raise DominoesError(f"seat {seat} is on turn, not seat {player_id}")
        return policy


class AgentBot(pyspiel.Bot):
    """Wraps an `Agent` as a `pyspiel.Bot` for any seat. The agent's seed determines its moves."""

    def __init__(self, agent: Agent) -> None:
        super().__init__()
        self.agent = _require_agent(agent)
        """The wrapped agent."""

    def restart_at(self, state: Any) -> None:
        """Do nothing, since an agent keeps no state from one move to the next."""

    def step(self, state: Any) -> int:
        """Return the agent's action for the current player."""
        return self.agent.rules.action_of(self.agent.choose(_view_on_turn(state)))

    def provides_policy(self) -> bool:
        """Return True, since every agent has `probabilities`."""
        return True

    def get_policy(self, state: Any) -> list[tuple[int, float]]:
        """Return the legal actions with their probabilities.

        A search agent gives probability 1 to the move that it chose.
        """
        return list(_policy_at(state, functools.partial(probabilities_checked, self.agent)).items())

    def step_with_policy(self, state: Any) -> tuple[list[tuple[int, float]], int]:
        """Return the result of `get_policy`, and an action sampled from it."""
        # Not by `step`: a searcher that is asked twice may answer twice differently.
        policy = self.get_policy(state)
        actions, chances = zip(*policy, strict=True)
        return policy, int(self.agent._random.choice(actions, p=chances))


class _OpenSpielAgent(Agent):
    """Plays whole matches by asking OpenSpiel about states that are made from views alone."""

    value_name = "chance"

    def __init__(self, name: str, game: DominoesGame, rules: Rules, seed: int | None) -> None:
        game.require_same_round(rules)
        super().__init__(name, rules, seed)
        self.game = game
        """The OpenSpiel game whose states are passed to the policy or bot."""

    def _ask_openspiel(self, views: Views) -> Array:
        """Return action probabilities, for views that have a choice and a state in the game."""
        raise NotImplementedError

    def probabilities(self, views: Views) -> Array:
        self._check(views)
        masks = views.observe()[1]
        chances = masks / masks.sum(axis=1, keepdims=True)
        has_choice = masks.sum(axis=1) > 1
        has_state = views.records["table"]["opening_draws"] == 0
        if (has_choice & ~has_state).any():
            warnings.warn(
                f"{self.name} moves at random in rounds that begin with draws for a double, which "
                "the OpenSpiel game lacks; first_leader=random avoids them",
                stacklevel=1,
            )
        asked = has_choice & has_state
        if asked.any():
            chances[asked] = self._ask_openspiel(views[asked])
        return read_probabilities(chances, views)

    def _as_row(self, policy: Mapping[int, float]) -> Array:
        row = np.zeros(self.rules.num_actions)
        for action, chance in policy.items():
            if not 0 <= action < len(row):
                raise AgentError(f"answered wrongly: there is no action {action}")
            row[action] = chance
        # Deep CFR's add up to less, as it leaves out what its network gave to illegal actions.
        return row / row.sum() if 0 < row.sum() < 1 else row


class PolicyAgent(_OpenSpielAgent):
    """Wraps an OpenSpiel policy as an `Agent`, so that it can play in the arena.

    Args:
        policy: An object with `action_probabilities(state)`, such as a solver's `average_policy()`.
        rules: A `Rules` object or the name of a table. By default they are those of `policy.game`.
        seed: The seed with which moves are sampled. With None, a random seed is used.
        name: The agent's name in results and messages.
    """

    def __init__(
        self,
        policy: Any,
        rules: Rules | str | None = None,
        seed: int | None = None,
        name: str = "openspiel-policy",
    ) -> None:
        if not hasattr(policy, "action_probabilities"):
            raise DominoesError(f"an OpenSpiel policy is needed, not {policy!r:.60}")
        rules = None if rules is None else resolve_rules(rules)
        game = getattr(policy, "game", None)  # the policies of its C++ solvers have none
        if game is None and rules is not None:
            game = load_game(rules)
        game = _our_game(game)
        if game is None:
            raise DominoesError("give a policy of python_dominoes_rl, and rules if it has no game")
        super().__init__(name, game, rules or game.rules, seed)
        self.policy = policy
        """The wrapped OpenSpiel policy."""
        # The cache holds states and not answers, since solvers change their policies in place.
        self._states: dict[bytes, DominoesState] = {}

    def _ask_openspiel(self, views: Views) -> Array:
        seen = views.observe("full")[0]
        parts = layout_of(self.rules, "full").split(seen)
        for beyond_the_round in ("scores", "points_to_win", "absent_doubles"):
            parts[beyond_the_round][:] = 0
        as_bytes = seen.view(f"V{seen.shape[1]}").ravel()
        keys, first_rows, key_of_row = np.unique(as_bytes, return_index=True, return_inverse=True)
        answers = []
        for key, row in zip(keys.tolist(), first_rows.tolist(), strict=True):
            if key not in self._states:
                if len(self._states) == _MOST_KEPT_STATES:
                    self._states.clear()
                self._states[key] = self.game.sample_state(views[row], seed=0)
            policy = self.policy.action_probabilities(self._states[key].clone())
            answers.append(self._as_row(policy))
        return np.array(answers)[key_of_row]


class BotAgent(_OpenSpielAgent):
    """Wraps an OpenSpiel bot as an `Agent`, so that it can play in the arena.

    The bot is given a sampled state that is consistent with the seat's view, so it never sees the
    true hidden tiles.

    Args:
        bot: A `pyspiel.Bot` that can play every seat, or a function `(game, seat, seed)` that
            creates a bot for each decision.
        rules: A `Rules` object, or the name of a table such as `"express-2"`.
        seed: The seed of the agent's random choices. With None, a random seed is used.
        name: The agent's name in results and messages.
    """

    batch_size = 16

    def __init__(
        self,
        bot: Any | MakeBot,
        rules: Rules | str,
        seed: int | None = None,
        name: str = "openspiel-bot",
    ) -> None:
        if not (isinstance(bot, pyspiel.Bot) or callable(bot)):
            raise DominoesError(
                f"an OpenSpiel policy, a bot or its maker is needed, not a {type(bot).__name__}. "
                "A solver gives its average_policy()"
            )
        rules = resolve_rules(rules)
        super().__init__(name, load_game(rules), rules, seed)
        self.bot = bot
        """The wrapped OpenSpiel bot, or the function that creates one."""

    def _ask_openspiel(self, views: Views) -> Array:
        return np.array([self._as_row(self._ask(view)) for view in views])

    def _ask(self, view: View) -> dict[int, float]:
        state = self.game.sample_state(view, self._next_seed())
        bot = self.bot
        if not isinstance(bot, pyspiel.Bot):
            bot = bot(self.game, state.current_player(), self._next_seed() % 2**31)
        self._catch_up(bot, state)
        if _overrides(bot, "step_with_policy"):  # as Python bots do, whatever they say they provide
            policy = bot.step_with_policy(state)[0]
        elif bot.provides_policy():
            policy = bot.get_policy(state)
        else:
            # The C++ searchers' own `step` lets go of the GIL, and then crashes in a Python game.
            policy = [(pyspiel.Bot.step(bot, state), 1.0)]
        if not policy:
            raise AgentError(
                f"has no move for seat {state.current_player()}: in place of a bot that is tied to "
                "one seat, give a function (game, seat, seed) that makes it"
            )
        return dict(policy)

    def _catch_up(self, bot: Any, state: DominoesState) -> None:
        """Matches are played side by side, so a bot that follows the play must start again."""
        if _overrides(bot, "restart_at"):
            bot.restart_at(state.clone())
            return
        bot.restart()
        earlier = self.game.new_initial_state()
        for action in state.history():
            bot.inform_action(earlier, earlier.current_player(), action)
            earlier.apply_action(action)


def _overrides(bot: Any, method: str) -> bool:
    return getattr(type(bot), method) is not getattr(pyspiel.Bot, method)


class ISMCTS(BotAgent):
    """OpenSpiel's information set Monte Carlo tree search, with random rollouts, as an `Agent`.

    Args:
        rules: A `Rules` object, or the name of any table.
        seed: The seed of the search. With None, a random seed is used.
        simulations: The number of simulations for each move, at least 2.
        exploration: The exploration constant of UCT, in points.
    """

    is_searcher = True

    def __init__(
        self,
        rules: Rules | str,
        seed: int | None = None,
        simulations: int = 100,
        exploration: float = 20.0,
    ) -> None:
        super().__init__(self._make_bot, rules, seed, "ismcts")
        # Its first simulation only opens the root.
        self.simulations = whole_number("simulations", simulations, 2, 10**7)
        """The number of simulations for each move."""
        if not (isinstance(exploration, int | float) and 0 <= exploration < np.inf):
            raise DominoesError(f"exploration must be a number from 0 up, not {exploration!r}")
        self.exploration = exploration
        """The exploration constant of UCT, in points."""

    def _make_bot(self, game: DominoesGame, seat: int, seed: int) -> Any:
        random = np.random.RandomState(seed)
        playouts = mcts.RandomRolloutEvaluator(random_state=random)
        bot = ismcts.ISMCTSBot(
            game, playouts, self.exploration, self.simulations, random_state=random
        )
        # Left alone, it would sample deals without a seed.
        bot.set_resampler(lambda state, player: state.resample_from_infostate(player, random.rand))
        return bot
