"""A scripted learner for the one-seat environments."""

import gymnasium
import numpy as np

ENV_ID = "dominoes_agents:Dominoes-v0"


def make(**options):
    return gymnasium.make(ENV_ID, **options).unwrapped


def lowest_action(observations, masks):
    return masks.argmax(axis=-1)


def highest_action(observations, masks):
    return masks.shape[-1] - 1 - masks[..., ::-1].argmax(axis=-1)


def illegal_action(seen):
    return seen["action_mask"].argmin(axis=-1)


def note(seen, reward, terminated, truncated, info):
    """One step's results, in a form that compares by value."""
    arrays = seen["observation"].tobytes(), seen["action_mask"].tobytes()
    return *arrays, reward, terminated, truncated, info["seat"], info["opponent"]


def finish(env):
    """Take the lowest legal action until the episode ends. Return each step's `note`."""
    notes, over = [], False
    while not over:
        step = env.step(int(np.argmax(env.action_masks())))
        notes.append(note(*step))
        over = step[2] or step[3]
    return notes


def play_episode(env, **reset):
    seen, info = env.reset(**reset)
    return [note(seen, 0, False, False, info), *finish(env)]


def payoffs(game, episode, reward):
    """What a finished episode is worth to each seat, worked out from its rounds."""
    rules = game.rules
    if reward == "points":
        gains = np.array(game.scores, float)
    elif episode == "round" and (rules.count_ends or rules.all_pass):
        earned = np.subtract(game.round.scores, game.round.scores_after(0))
        most = earned == earned.max()
        gains = most * float(most.sum() == 1)
    else:
        winner = game.winner if episode == "match" else game.round.winner
        gains = np.array([side == winner for side in range(rules.num_sides)], float)
    margins = gains - (gains.sum() - gains) / (rules.num_sides - 1)
    return [margins[rules.side_of(seat)] for seat in range(rules.players)]
