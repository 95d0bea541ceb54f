"""A snapshot copies every variable whole, whatever else it copies and in whatever order."""

import random
from dataclasses import dataclass

import pytest

from ampbook._interactive.snapshot import Snapshot


@dataclass
class Record:
    values: list


VALUE_FACTORIES = [
    lambda: Record([1]),
    lambda: {"a": [1], "b": [2]},
    lambda: [Record([1]), Record([2])],
    lambda: (1, 2),
    lambda: 1.5,
    dict,
]


@pytest.mark.parametrize("seed", range(5))
def test_copies_equal_their_originals_and_share_no_record(seed):
    """`deepcopy` finds objects by address, and Python reuses the addresses of temporary ones."""
    rng = random.Random(seed)
    for _ in range(100):
        originals = {f"v{index}": rng.choice(VALUE_FACTORIES)() for index in range(8)}
        namespace = dict(originals)
        snapshot = Snapshot(eval(f"lambda: [{', '.join(originals)}]", namespace))
        with snapshot.restore():
            copies = snapshot.function()
        for duplicate, original in zip(copies, originals.values(), strict=True):
            assert duplicate == original
            assert not (isinstance(original, Record | list) and duplicate is original)
