"""How close a prompt is to the centre of a skill's examples."""

import numpy as np
from numpy.typing import NDArray

from selftuned.detect.matcher.words import Floats


class Centres:
    """`similarity` is between all rows, and `targets` says how much each row is an example of each skill."""

    def __init__(self, similarity: Floats, targets: Floats) -> None:
        self._targets = targets
        self._squares = np.einsum("ij,ij->j", similarity @ targets, targets)

    def measure(self, similarity: Floats, twin: NDArray[np.intp]) -> Floats:
        """Return each prompt's cosine to each centre, which leaves out row `twin` (-1: none)."""
        own = self._targets[twin] * (twin >= 0)[:, None]
        towards = similarity @ self._targets - own * similarity[range(len(twin)), twin][:, None]
        cosines: Floats = towards / np.sqrt(np.maximum(self._squares - own * (2 * towards + own), 1))
        return cosines
