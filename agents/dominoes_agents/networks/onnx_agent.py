"""Plays an exported ONNX model in ONNX Runtime, which needs neither torch nor its author's code."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from dominoes_agents.core.agent import same_game
from dominoes_agents.networks.checkpoints import Header
from dominoes_agents.networks.network_agent import NetworkAgent
from dominoes_agents.networks.onnx_files import INPUTS, OUTPUT, OnnxModel, import_runtime
from dominoes_agents.networks.policy import ILLEGAL_SCORE
from dominoes_env import Array, DominoesError, Rules, VectorEnv
from dominoes_env.jit import resolve_threads

_DECISIONS_A_CALL = 256  # whatever the number of threads, so that no result depends on it
_ONLY_FATAL_ERRORS = 4


def start_session(model: bytes) -> Any:
    """Return a session that has no threads of its own, prints nothing and takes no settings."""
    onnxruntime = import_runtime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = _ONLY_FATAL_ERRORS
    # The runtime must read these bytes as we did, and not as its own format.
    options.add_session_config_entry("session.load_model_format", "ONNX")
    return onnxruntime.InferenceSession(
        model, options, ["CPUExecutionProvider"], read_config_from_model=0, enable_fallback=0
    )


class OnnxPolicy:
    """An exported model as a `Policy`. Nothing that the model returns is taken on trust."""

    def __init__(self, model: OnnxModel, rules: Rules, threads: int | None) -> None:
        model.require_fit(rules)
        self.rules, self.history = rules, model.history
        self._model, self._threads = model, resolve_threads(threads)
        try:
            self._session = start_session(model.content)
        except Exception as error:  # the runtime's errors have no closer base class
            raise self._failure(error) from None
        # A first call finds most faults before any work.
        self.scores(*VectorEnv(rules, 3, seed=0, history=self.history).reset()[:2])

    def __reduce__(self) -> tuple[Any, ...]:
        return OnnxPolicy, (self._model, self.rules, self._threads)

    def _failure(self, error: Exception) -> DominoesError:
        reason = " ".join(str(error).split())
        return DominoesError(
            f"ONNX Runtime cannot run {self._model.path}, which is damaged or needs a later "
            f"release of onnxruntime: {reason:.300}"
        )

    def _run(self, observations: Array, masks: Array) -> Array:
        inputs = dict(zip(INPUTS, (observations, masks.view(np.int8)), strict=True))
        try:
            [scores] = self._session.run([OUTPUT], inputs)
        except Exception as error:
            raise self._failure(error) from None
        legal = masks != 0
        fits = getattr(scores, "shape", None) == masks.shape and scores.dtype == np.float32
        if not (fits and np.isfinite(scores[legal]).all()):
            raise DominoesError(
                f"{self._model.path} is damaged: each legal move must get a finite float32 score"
            )
        # A legal move must outscore an illegal one, whatever the model says.
        return np.where(legal, np.maximum(scores, ILLEGAL_SCORE / 2), ILLEGAL_SCORE)

    def scores(self, observations: Array, masks: Array) -> Array:
        scores = np.empty(masks.shape, np.float32)

        def fill(first: int) -> None:
            part = slice(first, first + _DECISIONS_A_CALL)
            scores[part] = self._run(observations[part], masks[part])

        firsts = range(0, len(masks), _DECISIONS_A_CALL)
        if min(self._threads, len(firsts)) > 1:
            with ThreadPoolExecutor(self._threads) as pool:
                list(pool.map(fill, firsts))
        else:
            for first in firsts:
                fill(first)
        return scores

    def best(self, observations: Array, masks: Array) -> Array:
        return np.asarray(self.scores(observations, masks).argmax(axis=1))

    def named_weights(self) -> Iterable[tuple[str, Array]]:
        """The whole file, with no name, so that the digest in results is the file's SHA-256."""
        return [("", np.frombuffer(self._model.content, np.uint8))]


class OnnxAgent(NetworkAgent):
    """A trained agent whose network is an exported model."""

    def __init__(
        self,
        name: str,
        model: OnnxModel,
        rules: Rules,
        seed: int | None = None,
        *,
        threads: int | None = None,
        greedy: bool = True,
    ) -> None:
        header = Header(
            rules=model.rules.to_dict(),
            algorithm="onnx",
            inputs="whole",
            hidden=(),
            steps=0,
            seconds=0,
            history=model.history,
            own_scores=model.scores,
            reward=model.reward,
        )
        super().__init__(name, OnnxPolicy(model, rules, threads), header, seed, greedy)
        self.files = (model.path,)
        # The export's rules are built into its encoder, so they count even where it was trained.
        if model.trained_for and not same_game(model.trained_for, rules):
            self.trained_for = model.trained_for
        if not (self.has_logits or model.knows_reward):
            self.value_name, self.value_format, self._unit = "action value", ".3f", 1.0
