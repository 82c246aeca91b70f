"""Faults that users of other turn-based environments have reported, each ruled out here."""

import numpy as np
import pytest

from dominoes_agents import OneSeatEnv, OneSeatVectorEnv, load_agent
from dominoes_env import TABLES, Game, Rules, VectorEnv, parallel_env, raw_env, sample_games
from helpers import each_way_to_copy, on_every_table_and_mix, play_randomly, positions


def started(rules, seed=0, **options):
    env = raw_env(rules, **options)
    env.reset(seed=seed)
    for agent in env.agents:
        env.action_space(agent).seed(seed)
    return env


def advance(env):
    """Take one random step, and return all that was shown before it."""
    agent, (seen, reward, terminated, truncated, _) = env.agent_selection, env.last()
    over = terminated or truncated
    env.step(None if over else env.action_space(agent).sample(seen["action_mask"]))
    return agent, seen["observation"].tobytes(), seen["action_mask"].tobytes(), reward, over


def transcript(env):
    return [advance(env) for _ in env.agent_iter()]


@on_every_table_and_mix
@each_way_to_copy
def test_copying_does_not_reset_a_game(rules, duplicate):
    game = play_randomly(Game(rules), 15)
    before, twin = game.to_record(), duplicate(game)
    finished = play_randomly(twin).to_record()
    assert game.to_record() == before
    assert play_randomly(game).to_record() == finished


@on_every_table_and_mix
@each_way_to_copy
def test_copying_does_not_reset_the_aec_environment(rules, duplicate):
    env = started(rules, seed=None, reward="points", target=10_000, max_rounds=4)
    for _ in env.agent_iter(30):  # four blocked rounds may be shorter
        advance(env)
    twin = duplicate(env)
    for _ in range(2):
        assert transcript(twin) == transcript(env)
        twin.reset(), env.reset()


@on_every_table_and_mix
@each_way_to_copy
def test_copying_does_not_reset_a_batch(rules, duplicate):
    def run(envs):
        steps = (envs.step(envs.sample_actions()) for _ in range(40))
        return [array.tobytes() for batch in steps for array in batch]

    envs = VectorEnv(rules, 8, episode="round")
    envs.reset()
    run(envs)
    assert run(duplicate(envs)) == run(envs)


@on_every_table_and_mix
def test_hidden_tiles_leak_into_no_observation_mask_info_view_or_choice(rules):
    rules, reshuffled = rules.replace(max_rounds=1), 0
    for number, game in enumerate(positions(rules, seed=1)):
        seat = game.current_player if number % 2 else number // 2 % rules.players
        games = game, sample_games(game.view(seat), seed=number)[0]
        reshuffled += games[0].round.hands_left != games[1].round.hands_left
        shown = []
        for played in (each.round for each in games):
            env = raw_env(rules, history="full")
            leader = None if played.forced_opening else played.leader
            env.reset(
                options={"hands": played.hands, "boneyard": played.boneyard, "leader": leader}
            )
            for event in played.events:
                if event.move:
                    env.step(rules.action_of(event.move))
            agent, view = f"player_{seat}", env.game.view(seat)
            arrays = [array.tolist() for array in env.observe(agent).values()]
            # Where a seat's own tiles lay in its hand is no secret, so compare them as a set.
            record = view.as_batch().records[0]
            raw = record["table"].tobytes(), sorted(record["deck"])
            on_turn = seat == game.current_player
            choice = on_turn and load_agent("counter", rules, seed=0).choose(view)
            shown.append((arrays, env.infos[agent], view, raw, choice))
        assert shown[0] == shown[1]
    assert reshuffled >= 3


@on_every_table_and_mix
def test_observing_off_turn_is_pure_and_valid_and_never_gives_the_movers_mask(rules):
    watched, unwatched = (started(rules, target=30) for _ in range(2))
    while watched.agents:
        for agent in watched.possible_agents:
            seen = watched.observe(agent)
            assert watched.observation_space(agent).contains(seen)
            on_turn = agent == watched.agent_selection and not watched.game.is_over
            assert seen["action_mask"].any() == on_turn
        assert watched.state_space.contains(watched.state())
        assert advance(watched) == advance(unwatched)


def test_a_loss_on_another_seats_turn_reaches_a_seat_that_never_moved():
    env = raw_env("express", hand_size=1, target=1)
    env.reset(options={"hands": [["2-1"], ["6-6"]]})
    steps = [(agent, reward, over) for agent, _, _, reward, over in transcript(env)]
    assert steps[0] == ("player_1", 0, False)
    assert sorted(steps[1:]) == [("player_0", -1, True), ("player_1", 1, True)]


@on_every_table_and_mix
@pytest.mark.parametrize("reward", ["win", "points"])
def test_rewards_and_last_both_sum_to_each_seats_own_payoff(rules, reward):
    env, movers = started(rules, reward=reward), []
    by_last, by_rewards = dict.fromkeys(env.agents, 0.0), dict.fromkeys(env.agents, 0.0)
    for agent in env.agent_iter():
        *_, earned, over = advance(env)
        movers += [] if over else [agent]
        by_last[agent] += earned
        for paid, amount in env.rewards.items():
            by_rewards[paid] += amount
    sides = np.arange(rules.num_sides)
    won = np.array(env.game.scores if reward == "points" else sides == env.game.winner, float)
    payoffs = won - (won.sum() - won) / (len(sides) - 1)
    expected = {f"player_{seat}": payoffs[rules.side_of(seat)] for seat in range(rules.players)}
    assert by_last == pytest.approx(expected)
    assert by_rewards == pytest.approx(expected)


def test_a_reward_is_counted_once_over_two_moves_running():
    env = raw_env("express", hand_size=2, reward="points", max_rounds=2, next_leader="winner")
    env.reset(seed=0, options={"hands": [["6-6", "6-5"], ["1-0", "2-0"]]})
    steps = [(agent, reward) for agent, _, _, reward, _ in (advance(env) for _ in range(3))]
    assert steps == [("player_0", 0), ("player_0", 0), ("player_0", 3)]
    assert env.last()[1] != 3


def test_arrays_from_the_aec_environment_never_change_afterwards():
    env, kept = started(TABLES["draw-2"], target=30), []
    for agent in env.agent_iter():
        kept += [(array, array.copy()) for array in (*env.observe(agent).values(), env.state())]
        advance(env)
    env.reset()
    assert all(np.array_equal(array, original) for array, original in kept)


def test_without_copies_the_batch_reuses_only_the_arrays_that_it_documents():
    envs = VectorEnv(TABLES["draw-2"], 8, seed=0, copy=False)
    batch = envs.reset()
    fresh = [envs.sample_actions(), envs.state(), envs.views().records, *batch.copy()]
    before = [array.tobytes() for array in fresh]
    for _ in range(3):
        assert all(map(np.shares_memory, envs.step(envs.sample_actions()), batch))
    envs.state(), envs.views()
    assert [array.tobytes() for array in fresh] == before


@pytest.mark.parametrize("flag", ["terminated", "truncated"])
def test_terminal_flags_do_not_outlive_an_automatic_reset(flag):
    target = 1 if flag == "terminated" else 10_000
    rules = Rules.preset("express", hand_size=2, target=target, max_rounds=1)
    envs = VectorEnv(rules, 1, seed=4, reward="points")
    batch = envs.reset()
    while not getattr(batch, flag)[0]:
        batch = envs.step(envs.sample_actions())
    assert batch.rewards.max() > 0
    following = Game(rules, 4, match=1)
    seen = following.view(following.current_player).observe()
    assert np.array_equal(batch.observation[0], seen["observation"])
    assert not following.play(following.legal_moves()[0])
    batch = envs.step(envs.sample_actions())
    assert not any(array.any() for array in (batch.terminated, batch.truncated, batch.rewards))


def test_the_seed_is_not_ignored_and_fixes_the_whole_match():
    rules = TABLES["draw-3"].replace(first_leader="random")
    used = started(rules, seed=8)
    transcript(used)
    used.reset(seed=1)
    for agent in used.agents:
        used.action_space(agent).seed(1)
    assert transcript(used) == transcript(started(rules, 1)) != transcript(started(rules, 2))


def first_deal(env):
    shown = env.reset()
    return (env.state() if hasattr(env, "state") else shown[0]["observation"]).tobytes()


@each_way_to_copy
@pytest.mark.parametrize(
    "make",
    [
        raw_env,
        parallel_env,
        OneSeatEnv,
        lambda: OneSeatVectorEnv(4),
        lambda: VectorEnv(TABLES["draw-2"], 4),
        lambda: VectorEnv.from_view(Game(TABLES["draw-2"], 0).view(0), 4),
    ],
    ids=["aec", "parallel", "one seat", "one-seat batch", "batch", "playouts"],
)
def test_copies_deal_differently_until_the_first_reset_and_alike_after_it(make, duplicate):
    env = make()
    assert len({first_deal(duplicate(env)) for _ in range(3)} | {first_deal(env)}) == 4
    assert first_deal(duplicate(env)) == first_deal(env)
