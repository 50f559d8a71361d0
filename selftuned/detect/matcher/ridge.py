"""Kernel ridge regression that can answer as if one training row had never been there."""

import numpy as np
from numpy.typing import NDArray

from selftuned.detect.matcher.words import Floats


def _kernel(similarity: Floats) -> Floats:
    """Let one close example count for more than several distant ones."""
    sharpened: Floats = similarity * (1 + np.abs(similarity)) / 2
    return sharpened


def _inverse(matrix: Floats) -> Floats:
    """Invert a symmetric positive matrix by halves. numpy's own routine works in doubles, at four times the cost."""
    half = len(matrix) // 2
    if half < 128:
        return np.linalg.inv(matrix).astype(np.float32)
    first = _inverse(matrix[:half, :half])
    solved = first @ matrix[:half, half:]
    second = _inverse(matrix[half:, half:] - matrix[half:, :half] @ solved)
    corner = -solved @ second
    return np.block([[first - corner @ solved.T, corner], [corner.T, second]])


class Ridge:
    """`doubt` is each row's penalty: the higher, the less the fit follows its target."""

    def __init__(self, similarity: Floats, targets: Floats, doubt: Floats) -> None:
        kernel = _kernel(similarity)
        kernel[np.diag_indices_from(kernel)] += doubt
        self._inverse = _inverse(kernel)
        self._weights = self._inverse @ targets

    def predict(self, similarity: Floats, without: NDArray[np.intp]) -> Floats:
        """Predict from each query's similarity to the training rows, leaving out row `without` (-1: none)."""
        kernel = _kernel(similarity)
        pull = np.einsum("ij,ij->i", kernel, self._inverse[without]) / self._inverse[without, without]
        predicted: Floats = kernel @ self._weights - (pull * (without >= 0))[:, None] * self._weights[without]
        return predicted
