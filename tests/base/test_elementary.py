import numba
import numpy as np
import pytest

from uttt_zero.base.kernels.elementary import exp, log1p


@pytest.mark.parametrize(
    ("ours", "theirs", "inputs"),
    [
        (exp, np.exp, -np.geomspace(1e-6, 80, 20_000)),
        (log1p, np.log1p, np.geomspace(1e-6, 1e6, 20_000)),
    ],
)
def test_a_result_is_the_nearest_float32(ours, theirs, inputs):
    inputs = np.append(inputs, 0).astype(np.float32)
    found = np.float32(numba.njit(lambda xs: [ours(x) for x in xs])(inputs))
    expected = theirs(inputs.astype(float)).astype(np.float32)
    np.testing.assert_array_max_ulp(found, expected, 1)
    assert np.mean(found == expected) > 0.999
