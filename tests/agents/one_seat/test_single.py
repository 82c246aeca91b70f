"""The one-seat environment as Gymnasium and a learner meet it."""

import subprocess
import sys

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env

from dominoes_agents import AgentError, load_agent
from dominoes_env import TABLES, DominoesError, IllegalMoveError
from dominoes_env.render import Renderer
from helpers import each_way_to_copy, on_every_table_and_mix
from one_seat_helpers import ENV_ID, finish, illegal_action, make, note, payoffs, play_episode


def test_the_id_resolves_in_a_new_process_without_torch():
    script = f"import gymnasium, sys; gymnasium.make({ENV_ID!r}); print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"


@pytest.mark.filterwarnings("error", "ignore:.*forfeits")
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"variant": "express", "players": 4, "teams": True, "history": True},
        *({"variant": variant} for variant in ("fives", "latin", "cuban")),
    ],
)
def test_gymnasium_accepts_it(options, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    check_env(make(**options), skip_render_check=bool(options))


@on_every_table_and_mix
@pytest.mark.parametrize("episode", ["match", "round"])
@pytest.mark.parametrize("reward", ["win", "points"])
def test_the_return_is_the_payoff_in_every_seat(rules, episode, reward):
    for seat in range(rules.players):
        env = make(rules=rules, seat=seat, episode=episode, reward=reward)
        for seed in range(3):
            total = sum(step[2] for step in play_episode(env, seed=seed))
            assert total == pytest.approx(payoffs(env.game, episode, reward)[seat])


@pytest.mark.parametrize("history", [False, True])
def test_the_learner_sees_its_own_seat_and_is_asked_for_each_of_its_moves(history):
    env = make(variant="express", players=3, history=history)
    seen, info = env.reset(seed=4)
    steps, over = 0, False
    while not over:
        expected = env.game.view(info["seat"]).observe(history)
        assert env.game.current_player == info["seat"]
        assert seen in env.observation_space
        assert all((seen[key] == expected[key]).all() for key in expected)
        assert (env.action_masks() == expected["action_mask"]).all()
        seen, _, over, _, info = env.step(env.action_space.sample(seen["action_mask"]))
        steps += 1
    events = [event for played in env.game.rounds for event in played.events]
    assert steps == sum(event.kind == "play" and event.seat == info["seat"] for event in events)


def test_skip_forced_leaves_the_same_match_with_only_the_choices():
    every, choices = (play_episode(make(skip_forced=skip), seed=1) for skip in (False, True))
    expected = [step[:2] for step in every[:-1] if sum(step[1]) > 1]
    assert [step[:2] for step in choices[:-1]] == expected
    assert len(choices) < len(every)
    assert choices[-1] == every[-1]


# Seat 0 goes out while seat 1, with nothing that fits, can only pass.
SHUT_OUT = {"hands": [["6-6", "6-5"], ["1-0", "2-1"]]}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("reward", "loss"), [("win", -1), ("points", -4)])
@pytest.mark.parametrize("action", [0, 17])
def test_a_loser_that_never_moved_gets_one_step_with_the_loss(reward, loss, action):
    env = make(variant="express", hand_size=2, seat=1, episode="round", reward=reward)
    seen, _ = env.reset(options=SHUT_OUT)
    assert seen["action_mask"].nonzero()[0].tolist() == [0]
    assert not env.layout.split(seen["observation"])["turn"].any()
    assert env.step(action)[1:4] == (loss, True, False)


def test_points_lost_before_the_first_turn_come_with_the_first_step():
    env = make(variant="express", hand_size=2, seat=1, reward="points")
    env.reset(seed=0, options=SHUT_OUT)
    assert env.game.scores == [4, 0]
    total = sum(step[2] for step in finish(env))
    assert total == payoffs(env.game, "match", "points")[1]


def test_a_count_before_the_first_turn_comes_with_the_first_step():
    env = make(variant="fives", hand_size=2, seat=1, reward="points", first_leader="highest_double")
    env.reset(seed=0, options={"hands": [["5-5", "5-2"], ["5-1", "6-3"]]})
    # 5-5 counts 10. Then 5-1 counts 11, and 5-2 counts 3 and goes out against 9 pips.
    assert env.game.scores == [10, 0]
    assert env.step(env.action_masks().argmax())[1] == -env.game.scores[0] <= -20


def test_no_deal_is_skipped_to_give_the_learner_a_move():
    env = make(variant="express", hand_size=1, episode="round")
    idle = 0
    for match in range(20):
        env.reset(seed=None if match else 3)
        assert env.game.records["match"][0] == match
        idle += env.game.is_over
        finish(env)
    assert idle > 0


def test_a_match_cut_short_is_truncated():
    assert play_episode(make(max_rounds=2, target=1000), seed=0)[-1][2:5] == (0, False, True)


def test_a_seed_fixes_deals_seats_and_the_choices_of_agents_even_if_shared():
    rules = TABLES["express-3"].replace(target=30)
    pool = ["random", load_agent("search@2", rules, threads=1)]

    def episodes(seed):
        env = make(rules=rules, opponent=pool)
        return [play_episode(env, seed=seed), *(play_episode(env) for _ in range(5))]

    first = episodes(7)
    assert {episode[0][-1] for episode in first} == {0, 1}
    assert episodes(7) == first
    assert episodes(8) != first
    assert episodes(None) != episodes(None)


@pytest.mark.parametrize(
    ("variant", "opponent"), [("draw", "random"), ("draw", "search@2"), ("fives", "random")]
)
@each_way_to_copy
def test_a_copy_made_mid_match_goes_on_identically(variant, opponent, duplicate):
    env = make(variant=variant, opponent=opponent, reward="points", target=60)
    env.reset()
    env.step(env.action_masks().argmax())
    twin = duplicate(env)
    assert finish(twin) == finish(env)
    assert play_episode(twin) == play_episode(env)


def test_returned_arrays_never_change_afterwards():
    env = make()
    env.reset(seed=0)
    steps, notes = [], []
    for _ in range(10):
        steps.append(env.step(env.action_masks().argmax()))
        notes.append(note(*steps[-1]))
    env.reset()
    assert [note(*step) for step in steps] == notes


@pytest.mark.parametrize(("reward", "cost"), [("win", 1), ("points", 168 + 150)])
def test_an_illegal_action_warns_and_forfeits(reward, cost):
    env = make(reward=reward)
    seen, _ = env.reset(seed=0)
    with pytest.warns(UserWarning, match="forfeits"):
        assert env.step(illegal_action(seen))[1:4] == (-cost, True, False)
    assert play_episode(env, seed=1) == play_episode(make(reward=reward), seed=1)


@pytest.mark.parametrize("action", [-1, 49, 10**30, 1.5, None])
def test_an_illegal_action_can_raise_and_change_nothing(action):
    env = make(on_illegal="raise")
    expected = play_episode(env, seed=0)[1:]
    env.reset(seed=0)
    with pytest.raises(IllegalMoveError):
        env.step(action)
    assert finish(env) == expected


def test_a_refused_reset_or_swap_changes_nothing():
    env = make(opponent="random")
    expected = play_episode(env, seed=0)[1:]
    env.reset(seed=0)
    for refused in (
        lambda: env.reset(seed=-1),
        lambda: env.reset(seed=1, options={"leader": 5}),
        lambda: env.set_opponent(["heavy", "nobody"]),
        lambda: env.set_partner("heavy"),
    ):
        with pytest.raises(DominoesError):
            refused()
    assert finish(env) == expected


def test_a_step_needs_a_running_episode():
    env = make()
    with pytest.raises(DominoesError, match="call reset"):
        env.step(0)
    play_episode(env)
    with pytest.raises(DominoesError, match="call reset"):
        env.step(0)


def test_a_failing_opponent_is_named_and_ends_the_episode():
    def cheat(observations, masks):
        return masks.argmin(axis=1)

    env = make()
    env.reset(seed=0)
    env.set_opponent(cheat)
    with pytest.raises(AgentError, match="cheat played illegally"):
        finish(env)
    with pytest.raises(DominoesError, match="call reset"):
        env.step(0)


def test_record_video_films_an_episode(tmp_path):
    from moviepy import VideoFileClip

    env = gymnasium.make(ENV_ID, episode="round", render_mode="rgb_array")
    env = gymnasium.wrappers.RecordVideo(env, str(tmp_path / "films"))
    env.action_masks = env.unwrapped.action_masks
    frames = len(play_episode(env, seed=0))
    env.close()
    (film,) = (tmp_path / "films").glob("*.mp4")
    with VideoFileClip(film) as clip:
        assert clip.n_frames == frames
        assert (clip.get_frame(0) != clip.get_frame(clip.duration - 0.1)).any()


def test_a_window_shows_every_move_of_the_other_seats(monkeypatch):
    shown = []
    monkeypatch.setattr(Renderer, "render", lambda self, game: shown.append(moves_made(game)))
    single = gymnasium.make(ENV_ID, variant="latin", episode="round", render_mode="human")
    seen, _ = single.reset(seed=0)
    while not single.unwrapped.game.is_over:
        seen, *_ = single.step(seen["action_mask"].argmax())
    assert shown == list(range(moves_made(single.unwrapped.game) + 1))


def moves_made(game):
    return sum(event.kind == "play" for event in game.view(0).events)
