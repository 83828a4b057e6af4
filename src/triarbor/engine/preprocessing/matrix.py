"""The feature matrix in the form that kernels take."""

from typing import Annotated, NamedTuple

import numpy as np

from triarbor.engine.compiler.inlining import by_value_struct, inline_function
from triarbor.engine.compiler.intrinsics import prefetch
from triarbor.engine.compiler.structs import Float64View, Struct, View, define_struct
from triarbor.utils.arrays import Array


@by_value_struct
class Matrix(NamedTuple):
    """One Numba type for row-major, column-major, writable and read-only arrays, which would each compile a variant."""

    data: Array  # (n_rows * n_features,), read-only
    row_stride: int  # in elements
    feature_stride: int  # in elements


def as_matrix(X: Array) -> Matrix:
    """Wrap `X`, of shape (n_rows, n_features). It is copied only if it is not contiguous."""
    n_rows, n_features = X.shape
    if X.flags.f_contiguous:
        data = X.T.reshape(-1)
        row_stride = 1
        feature_stride = n_rows
    else:
        data = np.ascontiguousarray(X).reshape(-1)
        row_stride = n_features
        feature_stride = 1
    data.flags.writeable = False
    return Matrix(data, row_stride, feature_stride)


@inline_function
def get_value(matrix: Matrix, row: int, feature: int) -> float:
    return matrix.data[row * matrix.row_stride + feature * matrix.feature_stride]


@inline_function
def prefetch_value(matrix: Matrix, row: int, feature: int) -> None:
    prefetch(matrix.data, row * matrix.row_stride + feature * matrix.feature_stride)


@define_struct
class MatrixView(Struct):
    """A `Matrix` of either dtype, for subroutines. One of the two buffers is empty."""

    float64_data: Float64View
    float32_data: Annotated[Array, View(np.float32)]
    row_stride: int
    feature_stride: int


def make_matrix_view(X: Array) -> MatrixView:
    data, row_stride, feature_stride = as_matrix(X)
    view = MatrixView(row_stride=row_stride, feature_stride=feature_stride)
    if data.dtype == np.float32:
        view.float32_data = data
    else:
        view.float64_data = data
    return view


@inline_function
def read_value(matrix: MatrixView, row: int, feature: int) -> float:
    index = row * matrix.row_stride + feature * matrix.feature_stride
    return matrix.float32_data[index] if len(matrix.float32_data) else matrix.float64_data[index]


@inline_function
def prefetch_view_value(matrix: MatrixView, row: int, feature: int) -> None:
    index = row * matrix.row_stride + feature * matrix.feature_stride
    if len(matrix.float32_data):
        prefetch(matrix.float32_data, index)
    else:
        prefetch(matrix.float64_data, index)
