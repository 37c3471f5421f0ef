"""Type aliases for NumPy data. Docstrings give shapes and dtypes."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
# One element of a structured array. Inside a kernel it is a reference with attributes.
Record: TypeAlias = Any
# For a batch of positions: policy logits [n, 81] and win/draw/loss chances [n, 3], float32.
Prediction: TypeAlias = tuple[Array, Array]
