from typing import NamedTuple

import numba
import numpy as np
import pytest

from uttt_zero.base.kernels import nines

RECORD = np.dtype([("a", "f4"), ("b", "i4"), ("c", "i2"), ("d", "u1"), ("e", "i1")], align=True)
Columns = NamedTuple("Columns", [(name, nines.Nine) for name in RECORD.names])
read = nines.columns_reader(Columns)


@numba.njit
def lanes(nine):
    return [nines.lane_of(nine, lane) for lane in range(9)]


def test_the_exponential_is_within_two_places_of_the_last_digit():
    inputs = np.linspace(-87, 87, 9000, dtype=np.float32)
    exp = numba.njit(lambda x: [lanes(nines.exp(nines.nine_at(x, i))) for i in range(0, 9000, 9)])
    np.testing.assert_allclose(np.ravel(exp(inputs)), np.exp(inputs.astype(float)), rtol=3e-7)


def test_each_kind_of_field_is_read_as_numpy_reads_it():
    records = np.frombuffer(np.random.default_rng(0).bytes(12 * RECORD.itemsize), RECORD).copy()
    records["a"] = np.arange(12) / 7
    found = numba.njit(lambda records: [lanes(one) for one in read(records, 2)])(records)
    assert found == [records[name][2:11].astype("f4").tolist() for name in RECORD.names]


def test_every_lane_takes_part_in_a_reduction():
    @numba.njit
    def reduced(floats, bits):
        nine = nines.where(nines.mask_of(bits), nines.nine_at(floats, 0), 0)
        top = nines.largest_of(nine)
        return top, nines.first_of(nine == top), nines.total_of(nine)

    for floats in (np.roll(np.arange(1, 10, dtype="f4"), shift) for shift in range(9)):
        for bits in (0b111_111_111, 0b101_100_110):
            kept = floats * (bits >> np.arange(9) & 1)
            assert reduced(floats, bits) == (kept.max(), kept.argmax(), kept.sum())


@pytest.mark.parametrize("floats", [np.ones(9), np.ones(18, "f4")[::2]])
def test_an_array_of_another_type_or_stride_is_refused(floats):
    with pytest.raises(numba.TypingError):
        numba.njit(lambda floats: nines.total_of(nines.nine_at(floats, 0)))(floats)
