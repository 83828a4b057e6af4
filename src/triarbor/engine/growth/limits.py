"""The limits on a growing tree, which stop it before it exhausts time or memory."""

from collections.abc import Callable

import numpy as np

from triarbor.errors import InputError, Message, Option
from triarbor.model import limits
from triarbor.utils.parallel import Executor

# Indices into a thread's counts.
NODE_COUNT = 0
FRACTIONAL_INSTANCE_COUNT = 1

_COUNTS_PER_THREAD = 16  # so that two threads never write to one cache line
_SIZE_OPTIONS = Message(Option("max_depth"), " or ", Option("min_samples_leaf"))


class GrowthBudget:
    """The counts of the nodes and fractional instances of trees that grow together on `row_count` rows.

    Each thread adds to its own row of `counts`. It calls `poll` regularly, and if that exceeds `max_counts`.
    """

    def __init__(
        self, row_count: int, class_count: int, n_threads: int, executor: Executor, check_interrupt: Callable[[], None]
    ) -> None:
        self._row_count = row_count
        self._class_count = class_count
        self._executor = executor
        self._check_interrupt = check_interrupt
        self._max_cell_count = max(limits.MAX_CLASS_CELLS, limits.MAX_CLASS_CELLS_PER_ROW * row_count)
        self._max_node_count = max(limits.MAX_NODES, limits.MAX_NODES_PER_ROW * row_count)
        self._max_instance_count = max(
            limits.MAX_FRACTIONAL_INSTANCES, limits.MAX_FRACTIONAL_INSTANCES_PER_ROW * row_count
        )
        self.counts = np.zeros((n_threads, _COUNTS_PER_THREAD), np.int64)
        self.max_counts = np.array(
            [min(self._max_node_count, self._max_cell_count // class_count), self._max_instance_count]
        )

    def poll(self) -> None:
        """Report progress, and raise if the job has been interrupted or is past a limit."""
        self.check_limits()
        self._check_interrupt()
        self._executor.report_progress(f"{self.counts[:, NODE_COUNT].sum():,} nodes")

    def check_limits(self) -> None:
        """Raise InputError if all threads together are past a limit."""
        counts = self.counts.sum(axis=0).tolist()
        if counts[NODE_COUNT] * self._class_count > self._max_cell_count:
            raise InputError(
                f"A tree with {self._class_count:,} classes on {self._row_count:,} rows exceeds the limit of "
                f"{self._max_cell_count:,} for nodes times classes. Set ",
                _SIZE_OPTIONS,
                ", merge rare classes, or use regression if the target is a number.",
            )
        if counts[NODE_COUNT] > self._max_node_count:
            raise self._make_c45_error(f"{self._max_node_count:,} nodes")
        if counts[FRACTIONAL_INSTANCE_COUNT] > self._max_instance_count:
            raise self._make_c45_error(f"{self._max_instance_count:,} fractional copies of rows")

    def _make_c45_error(self, limit: str) -> InputError:
        return InputError(
            f"C4.5 exceeds the limit of {limit} for {self._row_count:,} rows. It sends a row with a missing value down "
            "every branch and counts a weight as that many cases, so it can keep splitting fractions of rows. Divide "
            "the weights by their mean, set ",
            _SIZE_OPTIONS,
            ", or use CART.",
        )
