"""Finds the runs of skills that recur in sessions."""

from collections import defaultdict
from collections.abc import Sequence

MAX_LENGTH = 12

Chain = tuple[str, ...]
Starts = dict[int, list[int]]  # by a session's place in the list, where the chain starts in it


def recurring_chains(sequences: Sequence[Chain], min_sessions: int) -> dict[Chain, Starts]:
    """Each run of two or more skills that enough sessions hold, unless it never occurs apart from a longer one."""
    level: dict[Chain, Starts] = {
        (): {index: list(range(len(it))) for index, it in enumerate(sequences) if len(it) > 1}
    }
    found: dict[Chain, Starts] = {}
    for length in range(1, MAX_LENGTH + 1):
        level = {
            (*chain, skill): longer
            for chain, starts in level.items()
            for skill, longer in _by_next_skill(sequences, starts, length - 1).items()
            if len(longer) >= min_sessions
        }
        found |= level if length > 1 else {}
    absorbed = {
        part
        for chain, starts in found.items()
        for part in (chain[:-1], chain[1:])
        if len(found.get(part, ())) == len(starts)
    }
    return {chain: starts for chain, starts in found.items() if chain not in absorbed}


def _by_next_skill(sequences: Sequence[Chain], starts: Starts, length: int) -> dict[str, Starts]:
    grown: dict[str, Starts] = defaultdict(dict)
    for index, places in starts.items():
        sequence = sequences[index]
        for place in places:
            if place + length < len(sequence):
                grown[sequence[place + length]].setdefault(index, []).append(place)
    return grown
