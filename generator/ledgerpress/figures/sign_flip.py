"""The sign and sign-flip tests of paired differences between pass rates, and an interval for their mean.

Rates are held as whole multiples of 1 / WHOLE, so that no sum depends on its order or on the platform.
"""

import math
from functools import lru_cache

import numpy as np

from ledgerpress.scan.columns import Column, distinct_values

SIGNIFICANCE = 0.05
Z_95 = 1.959963984540054
WHOLE = math.lcm(*range(1, 29))
"""A rate of 100%. Every rate over 28 trials or fewer is exact, and any other is right to eleven places."""

# Within these limits, each exact method takes about a millisecond at most.
_MOST_OF_ONE_SIZE = 5_000
_MOST_ENUMERATED = 24
_MOST_CONVOLUTION_WORK = 10**7
_NEGLIGIBLE_BITS = 100


@lru_cache(1 << 14)
def sign_test(gained: int, lost: int) -> float:
    """Returns the two-sided p-value. With one trial a cell, this is McNemar's exact test."""
    changed, fewer = gained + lost, min(gained, lost)
    if abs(gained - lost) <= 1:
        return 1.0
    term = tail = math.comb(changed, fewer)
    # In integers, so that every platform agrees. The terms only shrink, and soon cannot move a float.
    for k in range(fewer, 0, -1):
        term = term * k // (changed - k + 1)
        tail += term
        if term < tail >> _NEGLIGIBLE_BITS:
            break
    return 2 * tail / (1 << changed)


def whole_rates(passed: Column, trials: Column) -> Column:
    """Returns passed / trials as multiples of 1 / WHOLE, and 0 where there is no trial."""
    rates: Column = (passed.astype(np.int64) * WHOLE + trials // 2) // np.maximum(trials, 1)
    return rates


def net_difference(differences: Column) -> int:
    """Returns their sum, or 0 if it is no more than the rounding of the rates."""
    net = int(differences.sum())
    return net if abs(net) > len(differences) else 0


def _sum_of_squares(differences: Column) -> float:
    return float(np.square(np.sort(np.abs(differences)) / WHOLE).sum())


def sign_flip_test(differences: Column) -> float:
    """Returns the chance of a sum at least this far from zero, if each difference had a random sign.

    It is exact where that is cheap, and otherwise the normal approximation. It uses no random numbers.
    """
    differences = differences[differences != 0]
    net, count = abs(net_difference(differences)), len(differences)
    if not net:
        return 1.0
    sizes = np.abs(differences)
    step = int(np.gcd.reduce(distinct_values(sizes)))
    steps = int(sizes.sum()) // step
    # The sum is as far above zero as it was seen to be when the negative sizes add up to no more than this.
    most_negative = (steps - net // step) // 2
    if steps == count <= _MOST_OF_ONE_SIZE:
        return sign_test(count - most_negative, most_negative)
    if count**2 * steps <= _MOST_CONVOLUTION_WORK:
        return 2 * _subsets_by_convolution((sizes // step).tolist(), most_negative) / (1 << count)
    if count <= _MOST_ENUMERATED:
        # The allowance keeps sums that differ only by the rounding of the rates equal.
        return min(1, 2 * _subsets_by_enumeration(sizes, most_negative * step + count) / (1 << count))
    z = net / WHOLE / math.sqrt(_sum_of_squares(differences))
    # Platforms differ in the last digits of erfc.
    return float(f"{math.erfc(z / math.sqrt(2)):.10g}")


def _subsets_by_convolution(sizes: list[int], most: int) -> int:
    """Counts the subsets of `sizes` whose sum is at most `most`.

    `ways` is one long integer, whose digit number k, in base 2 ** width, counts the subsets that sum to k.
    """
    width, ways = len(sizes) + 1, 1
    for size in sorted(sizes):
        ways += ways << size * width
    # A number modulo its base less one is the sum of its digits.
    return (ways & (1 << (most + 1) * width) - 1) % ((1 << width) - 1)


def _subsets_by_enumeration(sizes: Column, most: int) -> int:
    """Counts the same subsets by listing the sums of each half, which suits a few sizes that are large."""
    halves = []
    for half in (sizes[::2], sizes[1::2]):
        sums = np.zeros(1, np.int64)
        for size in half:
            sums = np.concatenate([sums, sums + size])
        halves.append(np.sort(sums))
    return int(np.searchsorted(halves[0], most - halves[1], side="right").sum())


def mean_and_error(differences: Column) -> tuple[float, float]:
    """Returns their mean and its standard error, after adding one task wholly won and one wholly lost.

    With one trial a task, this is Bonett and Price's adjustment. Without it, agents that tie on a few tasks
    would seem to be known to be equal.
    """
    tasks = len(differences) + 2
    mean = net_difference(differences) / WHOLE / tasks
    return mean, math.sqrt(((_sum_of_squares(differences) + 2) / tasks - mean**2) / tasks)


def interval_in_points(differences: Column, p_value: float) -> tuple[float, float]:
    """Returns a 95% interval for the mean difference. It spans both signs unless the test is clear."""
    centre, error = mean_and_error(differences)
    seen = net_difference(differences) / WHOLE / len(differences)
    low, high = max(-1, min(seen, centre - Z_95 * error)), min(1, max(seen, centre + Z_95 * error))
    if p_value >= SIGNIFICANCE:
        low, high = min(low, 0), max(high, 0)
    elif seen > 0:
        low = max(low, 0)
    else:
        high = min(high, 0)
    return 100.0 * low, 100.0 * high
