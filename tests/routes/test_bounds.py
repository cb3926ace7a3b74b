"""The bound on an expression holds for every way of computing it."""

import random

import numpy as np
import pytest

from shadertrial.routes.replay.bounds.terms import Term


def in_any_order(operation, numbers, generator):
    numbers = list(numbers)
    while len(numbers) > 1:
        generator.shuffle(numbers)
        numbers.append(operation(numbers.pop(), numbers.pop()))
    return numbers[0]


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
@pytest.mark.parametrize("seed", range(4))
def test_a_product_of_sums_stays_in_bounds_however_it_is_multiplied_out(dtype, seed):
    generator, exact = random.Random(seed), 0

    def number():
        return dtype(generator.choice([generator.randint(-9, 9), generator.uniform(-9, 9)]))

    for _ in range(200):
        left, right = ([number() for _ in range(generator.randint(1, 3))] for _ in range(2))
        one, other = (sum(map(Term.number, each[1:]), Term.number(each[0])) for each in (left, right))
        term = one * other
        radius = term.radius(8 * dtype().itemsize)[0]
        factored = in_any_order(np.add, left, generator) * in_any_order(np.add, right, generator)
        distributed = in_any_order(np.add, [a * b for a in left for b in right], generator)
        assert np.isnan(radius) or max(abs(factored - term.centre[0]), abs(distributed - term.centre[0])) <= radius
        exact += radius == 0
    assert 0 < exact < 200


def test_a_sum_that_cancels_is_exact_only_if_no_order_rounds():
    large, small, one = Term.number(1e8), Term.number(1e3), Term.number(1)
    assert (small - small + one).radius(32)[0] == 0
    assert (large - large + one).radius(32)[0] > 1
