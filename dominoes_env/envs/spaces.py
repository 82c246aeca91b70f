"""The environments' action space."""

from typing import Any

import numpy as np
from gymnasium import spaces


class MoveSpace(spaces.Discrete):
    """`Discrete` with a quick masked `sample`, since Gymnasium's takes longer than a whole step."""

    def sample(self, mask: Any = None, probability: Any = None) -> np.int64:
        if probability is None and type(mask) is np.ndarray and mask.shape == (self.n,):
            legal = mask.nonzero()[0]
            if len(legal):
                action: np.int64 = legal[int(self.np_random.random() * len(legal))]
                return action
        return np.int64(super().sample(mask, probability))
