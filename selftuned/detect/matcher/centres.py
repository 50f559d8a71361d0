"""How close a prompt is to the centre of a skill's examples, and to single ones among them."""

import numpy as np
from numpy.typing import NDArray

from selftuned.detect.matcher.space import meanings
from selftuned.detect.matcher.words import Floats


class Centres:
    """`rows` has one row for each skill, then the examples, then the background. `owners` covers the first two."""

    def __init__(self, rows: Floats, owners: NDArray[np.intp], targets: Floats) -> None:
        self._targets, self._sums = targets, targets.T @ rows
        self._squares = np.einsum("ij,ij->i", self._sums, self._sums)
        order = np.argsort(owners, kind="stable")
        self._labelled = meanings(rows[order])
        self._starts = np.unique(owners[order], return_index=True)[1]

    def measure(self, rows: Floats, twin: NDArray[np.intp], likeness: Floats) -> list[Floats]:
        """Return the cosines to each skill's centre, nearest labelled row and description.

        The centres leave out row `twin` (-1: none), whose similarity to the prompt is `likeness`.
        """
        own = self._targets[twin] * (twin >= 0)[:, None]
        towards = rows @ self._sums.T - own * likeness[:, None]
        lengths = np.sqrt(np.maximum(self._squares - own * (2 * towards + own), 1))
        single = meanings(rows) @ self._labelled.T
        return [towards / lengths, np.maximum.reduceat(single, self._starts, axis=1), single[:, self._starts]]
