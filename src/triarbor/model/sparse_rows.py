"""A sparse matrix, for the class weights of trees with many classes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from triarbor.model.validation import require_in_range, require_valid
from triarbor.utils.arrays import Array, Float64Array, UInt16Array


class SparseRows(NamedTuple):
    """The non-zero entries of a matrix, in row-major order. Like CSR, with a count per row in place of an offset."""

    entry_counts: UInt16Array  # shape (n_rows,)
    column_indices: UInt16Array  # shape (n_entries,)
    values: Array  # shape (n_entries,)
    column_count: int

    @classmethod
    def from_dense(cls, matrix: Array) -> "SparseRows":
        row_count, column_count = matrix.shape
        flat_indices = np.flatnonzero(matrix != 0)
        return cls(
            entry_counts=np.bincount(flat_indices // column_count, minlength=row_count).astype(np.uint16),
            column_indices=(flat_indices % column_count).astype(np.uint16),
            values=matrix.take(flat_indices),
            column_count=column_count,
        )

    @classmethod
    def concatenate(cls, matrices: Sequence["SparseRows"]) -> "SparseRows":
        """Stack `matrices`, which have the same `column_count`, vertically."""
        return cls(
            entry_counts=np.concatenate([matrix.entry_counts for matrix in matrices]),
            column_indices=np.concatenate([matrix.column_indices for matrix in matrices]),
            values=np.concatenate([matrix.values for matrix in matrices]),
            column_count=matrices[0].column_count,
        )

    def to_dense(self) -> Float64Array:
        matrix = np.zeros((len(self.entry_counts), self.column_count))
        matrix[self._get_row_indices(), self.column_indices] = self.values
        return matrix

    def normalize_rows(self) -> "SparseRows":
        """Return the matrix with each row divided by its sum."""
        return self._replace(values=self.values / self.sum_rows().repeat(self.entry_counts))

    def sum_rows(self) -> Array:
        """Return the sum of each row, of shape (n_rows,)."""
        return np.bincount(self._get_row_indices(), weights=self.values, minlength=len(self.entry_counts))

    def validate(self) -> None:
        """Raise InputError unless these are valid class weights. Kernels use the indices without bounds checks."""
        require_valid(
            self.entry_counts.dtype == self.column_indices.dtype == np.uint16,
            "value.entry_counts and value.column_indices must have dtype uint16",
        )
        entry_count = self.entry_counts.sum(dtype=np.int64)
        require_valid(
            self.column_indices.shape == self.values.shape == (entry_count,),
            "the lengths of value.column_indices and value.values must equal the sum of value.entry_counts",
        )
        require_valid(self.column_indices < self.column_count, "value.column_indices must be class indices")
        require_in_range(self.values.astype(np.float64), "value.values", 0)
        flat_indices = self._get_row_indices() * self.column_count + self.column_indices
        require_valid(np.diff(flat_indices) > 0, "value.column_indices must be strictly increasing within a node")

    def _get_row_indices(self) -> Array:
        """Return the row of each entry, of shape (n_entries,)."""
        return np.arange(len(self.entry_counts)).repeat(self.entry_counts)
