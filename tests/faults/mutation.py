"""Seeded damage to a good sample. `--slow` runs each fuzz test for many more rounds."""

import copy
import json
import random

import pytest

DEPTHS = pytest.mark.parametrize("depth", [1, pytest.param(20, marks=pytest.mark.slow)], ids=["quick", "long"])

_ODD_VALUES = (
    *(None, True, 0, -1, 0.5, 2**63 - 1, 2**64, -(2**63), 1e18, 1e308, float("nan")),
    *("", " ", "\0", "\ud83d", "\u2028", "x" * 5000, "../..", "~", "/", "a\0/SKILL.md", "/SKILL.md", "$", "/\0"),
    *("0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "1969-12-31", '{"a":', "<command-name>"),
    *([], [None], [[]], [{}], ["a", 1], {}, {"type": None}, {"type": "text"}, {"": {"": []}}),
)
_ODD_BYTES = (
    *(b"\0", b"\xff", b"\xef\xbb\xbf", b"\xed\xa0\xbd", b"\r", b"\n", b"\t", b"\xc2\x85", b"\\", b"\\ud83d", b"---\n"),
    *(bytes([it]) for it in b"\"'`{}[]()<>:,;#&*!|$%= "),
    *(b"[" * 3000, b'{"a":' * 3000, b"9" * 5000, b"1e999", b"\xff\xff\xff\x7f"),
)


def rounds(count):
    """A source of chance for each round. pytest shows the last line printed, which names the round that failed."""
    for number in range(count):
        print("round", number)
        yield random.Random(number)


def with_odd_bytes(chance, sample):
    data = bytearray(sample)
    for _ in range(chance.randint(1, 3)):
        place, other = chance.randint(0, len(data)), chance.randint(0, len(data))
        patch = chance.choice((b"", chance.randbytes(1), data[other : other + 60], *chance.sample(_ODD_BYTES, 3)))
        data[place : place + chance.choice((0, 0, 1, len(patch), 20))] = patch
    return bytes(data[: chance.randint(0, len(data))] if chance.random() < 0.1 else data)


def with_odd_values(chance, sample, times=2):
    """Still JSON, with some of its values replaced or removed."""
    root = [copy.deepcopy(sample)]
    for _ in range(chance.randint(1, times)):
        holder, key = chance.choice(list(_places(root)))
        same_kind = [it for it in _ODD_VALUES if _kind(it) is _kind(holder[key])]  # these get past a typed decoder
        if holder is not root and chance.random() < 0.15:
            del holder[key]
        else:
            holder[key] = copy.deepcopy(chance.choice(same_kind if chance.random() < 0.7 else _ODD_VALUES))
    return root[0]


def damaged_json(chance, sample, indent=None):
    if chance.random() < 0.25:
        return with_odd_bytes(chance, json.dumps(sample, indent=indent).encode())
    return json.dumps(with_odd_values(chance, sample), indent=indent).encode()


def damaged_lines(chance, records):
    lines = [damaged_json(chance, it) if chance.random() < 0.3 else json.dumps(it).encode() for it in records]
    lines.insert(chance.randrange(len(lines)), chance.choice(lines))
    del lines[chance.randrange(len(lines))]
    return b"\n".join(lines) + b"\n"


def _kind(value):
    return int if type(value) is float else type(value)


def _places(holder):
    for key in holder if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from _places(holder[key])
