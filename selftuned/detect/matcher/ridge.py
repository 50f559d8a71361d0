"""Kernel ridge regression that can answer as if one training row had never been there."""

import contextlib

import numpy as np
from numpy.typing import NDArray

from selftuned.detect.matcher.words import Floats

_MOST_DOUBLINGS = 16


def _kernel(similarity: Floats) -> Floats:
    """Let one close example count for more than several distant ones."""
    sharpened: Floats = np.abs(similarity)
    sharpened += 1
    sharpened *= similarity
    sharpened /= 2
    return sharpened


def _invert(matrix: Floats) -> None:
    """Invert a symmetric positive matrix in place, by halves. numpy's own works in doubles, at four times the cost."""
    half = len(matrix) // 2
    if half < 128:
        root = np.linalg.inv(np.linalg.cholesky(matrix))  # raises if it is not positive
        matrix[:] = root.T @ root
        return
    first, corner, second = matrix[:half, :half], matrix[:half, half:], matrix[half:, half:]
    _invert(first)
    solved = first @ corner
    second -= corner.T @ solved
    _invert(second)
    corner[:] = -solved @ second
    first -= corner @ solved.T
    matrix[half:, :half] = corner.T


class Ridge:
    """`doubt` is each row's penalty: the higher, the less the fit follows its target."""

    def __init__(self, similarity: Floats, doubt: Floats) -> None:
        # Word by word, A can be like B and B like C while A is unlike C. Much of that needs more doubt.
        for _ in range(_MOST_DOUBLINGS):
            self._inverse = _kernel(similarity)
            self._inverse[np.diag_indices_from(similarity)] += doubt
            with contextlib.suppress(np.linalg.LinAlgError):
                _invert(self._inverse)
                if np.abs(self._inverse.diagonal() * doubt).max() <= 1.1:  # a true kernel never passes 1
                    return
            doubt = doubt * 2
        raise ValueError("No penalty makes these similarities a kernel.")

    def fit(self, targets: Floats) -> Floats:
        """Return, for each row, what the other rows predict for it."""
        self._weights = self._inverse @ targets
        predicted: Floats = targets - self._weights / self._inverse.diagonal()[:, None]
        return predicted

    def predict(self, similarity: Floats, without: NDArray[np.intp]) -> Floats:
        """Predict from each query's similarity to the training rows, leaving out row `without` (-1: none)."""
        kernel = _kernel(similarity)
        pull = np.einsum("ij,ij->i", kernel, self._inverse[without]) / self._inverse[without, without]
        predicted: Floats = kernel @ self._weights - (pull * (without >= 0))[:, None] * self._weights[without]
        return predicted
