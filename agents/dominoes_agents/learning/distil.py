"""Distillation: teach a network the probabilities of others, in the positions that it reaches."""

import functools
from collections.abc import Iterator, Mapping

from torch import Tensor
from torch.nn import functional

from dominoes_agents.learning.learner import Learner
from dominoes_agents.learning.rollout.collector import Collector
from dominoes_agents.learning.rollout.experience import Experience, join_tables
from dominoes_agents.loading.networks import load_network
from dominoes_agents.networks.mixes import read_mix
from dominoes_agents.networks.policy import ILLEGAL_SCORE
from dominoes_agents.networks.pytorch.players import Player
from dominoes_env import DominoesError, Rules
from dominoes_env.errors import flag, require_numbers

_MOST_TABLES = 512
_CRITIC_LAMBDA = 0.7
_LEAST_IMPORTANCE = 0.05  # the student may be sure of a move and still be wrong


def _teachers_by_table(specialists: Mapping[str, str], learner: Learner) -> dict[Rules, str]:
    if not isinstance(specialists, Mapping) or not all(
        isinstance(name, str) for name in specialists.values()
    ):
        raise DominoesError(
            "specialists maps tables to their teachers, as in {'draw-2': 'ppo'}. "
            "Give it in a config file or from Python"
        )
    teachers = {rules: name for entry, name in specialists.items() for rules in read_mix([entry])}
    unplayed = [rules for rules in teachers if rules not in learner.plan.shares.named_tables]
    if unplayed:
        raise DominoesError(f"{unplayed[0]} has a specialist, but the run does not play that table")
    return teachers


def iterations(
    learner: Learner,
    collector: Collector,
    teacher: str = "generalist",
    temperature: float = 1.0,
    specialists: Mapping[str, str] | None = None,
    smoothing: float = 1.0,
    share: float = 1.0,
    train_critic: bool = False,
) -> Iterator[None]:
    """Train the policy to imitate trained networks, yielding after each rollout.

    Args:
        learner: The student.
        collector: Plays the student's games.
        teacher: The network to imitate: `generalist`, `ppo`, or a run folder or checkpoint of the
            built-in network. It must output logits, and not action values as `dmc` does.
        temperature: Divides the teacher's logits. Above 1, the student learns a softer policy.
        specialists: Other teachers for some tables of a mix, by the table's name.
        smoothing: Divides the logits of both networks, in the loss alone. Above 1, the student also
            learns the order of unlikely moves, and its policy stays as sharp as the teacher's.
        share: The fraction of the decisions to learn from. The sample favours those in which the
            student is least sure of its move.
        train_critic: Whether the critic learns too, by predicting the returns of these games.
    """
    require_numbers(0, above=True, temperature=temperature, smoothing=smoothing, share=share)
    train_critic = flag("train_critic", train_critic)
    teachers = _teachers_by_table(specialists or {}, learner)
    learner.train_mode = True

    @functools.lru_cache(_MOST_TABLES)
    def teacher_at(rules: Rules) -> Player:
        name = teachers.get(rules, teacher)
        policy = load_network(name, rules, threads=learner.threads, greedy=False).policy
        return learner.networks.player(policy)

    def teacher_probabilities(batch: Experience) -> Tensor:
        logits = [teacher_at(policy.rules).scores(*seen) for policy, *seen in batch.by_table()]
        joined = join_tables(logits, ILLEGAL_SCORE, batch.num_actions).to(learner.device)
        return (joined / (temperature * smoothing)).softmax(dim=1)

    while True:
        experience = collector.collect(critic=train_critic, decay=_CRITIC_LAMBDA)
        uncertainty = (1 - experience.behaviour.amax(dim=1)).clamp(min=0) ** (1 / smoothing)
        experience = experience.sample(share, uncertainty + _LEAST_IMPORTANCE)
        experience.targets = teacher_probabilities(experience)
        for batch in experience.minibatches():
            scores = learner.scores(batch) / smoothing
            losses = functional.cross_entropy(scores, batch.targets, reduction="none")
            loss = (batch.weights * losses).mean()
            learner.record(cross_entropy=loss)
            if train_critic:
                critic_loss = learner.critic_loss(batch)
                learner.record(critic_loss=critic_loss)
                loss = loss + critic_loss
            learner.descend(loss)
        yield
