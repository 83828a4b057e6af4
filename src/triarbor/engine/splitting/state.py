"""The state of a split search: the node, which all threads share, and each thread's workspace.

A feature's search arranges the node's samples as a sequence of *items*, which are sorted samples or histogram bins.
*Split j* sends the first j items to the left. `scan.py` scores those splits, and selects one.
"""

from collections.abc import Callable
from typing import Annotated

from triarbor.engine.compiler.buffers import align_buffer, grow_buffer
from triarbor.engine.compiler.inlining import inline_function
from triarbor.engine.compiler.intrinsics import call_python
from triarbor.engine.compiler.structs import (
    BoolView,
    Callback,
    Float64Buffer,
    Float64View,
    Int32Buffer,
    Int32View,
    Int64Buffer,
    Int64View,
    Owned,
    Struct,
    UInt8Buffer,
    define_struct,
)
from triarbor.engine.compiler.subroutines import subroutine
from triarbor.engine.compiler.vectors import LANE_COUNT
from triarbor.engine.preprocessing.feature_index import FeatureIndex
from triarbor.engine.records import CANDIDATE_DTYPE, Candidate
from triarbor.model.layout import CATEGORY_DTYPE
from triarbor.utils.arrays import Array

MAX_EXHAUSTIVE_CATEGORIES = 12  # up to this many, every subset is tried, and the gain is not penalized
SEARCH_OVERHEAD = 64  # the part of a `search_cost` that does not depend on the samples

_WORK_PER_POLL = 1 << 22  # about one unit per nanosecond or sample
_ALIGNMENT_PADDING = 8  # float64 elements


@define_struct
class SearchNode(Struct):
    """The node that is being searched. One instance serves all nodes of a thread's trees in turn."""

    # The fields of `SplitConstraints`.
    min_samples_leaf: int
    min_weight_leaf: float
    min_child_fraction: float
    max_required_child_weight: float
    weight_tolerance: float
    learn_missing_direction: bool
    n_best_features: int
    compute_split_information: bool
    compare_by_gain_ratio: bool
    allow_reversed_direction: bool

    # The steps that depend on the criterion, each of which takes `criterion_parameter` first: see `scoring.py`.
    criterion_parameter: float
    score_splits: Callable[[float, "Workspace", int], float]
    bound_gains: Callable[[float, "Workspace", int], None]
    tighten_class_bounds: Callable[[float, "Workspace", float], None]
    score_multiway_split: Callable[[float, "Workspace"], float]
    compute_bin_statistics: Callable[[float, "Workspace"], None]
    compute_sample_statistics: Callable[[float, "Workspace"], None]
    uses_median: bool

    # The steps that depend on the algorithm.
    features: FeatureIndex
    search_feature: Callable[["Workspace", Candidate], None]
    split_categories: Callable[["Workspace", Candidate], None]
    ranks_by_gain_ratio: bool
    is_in_average: BoolView  # (n_features,): those that C4.5's average gain covers; empty for the textbook variant
    samples_features: bool

    # The samples of an exact search.
    n_samples: int
    rows: Int32View
    weights: Float64View  # empty for unit weights
    targets: Float64View  # regression only
    class_offsets: Int32Buffer  # the offset of each sample's class in a sums vector, if that has one per class
    class_vectors: Float64Buffer  # by class offset: what one unit of weight adds to the start of a sums vector
    sample_sums: Float64Buffer  # see `sample_sums.py`
    has_sample_sums: bool

    # The histogram of a binned search: see `boosting/histograms.py`.
    gradient_histogram: Int64View
    gradient_unit: float
    hessian_unit: float
    count_bits: int

    # The totals.
    search_cost: int  # of one feature, in samples
    sum_total: Float64Buffer
    n_sums: int  # the length of a sums vector
    needs_child_statistics: bool  # the statistic is not a sum: see `criteria/base.py`
    impurity: float  # summed over the samples, like a gain; an estimate in boosting, and unused for surrogates
    mean_scale: float  # divides a category's mean statistic to give the order of the categories, at a magnitude near 1
    tie_tolerance: float  # a split must exceed the best gain so far by more than this
    min_gain: float  # and it must exceed this by as much
    max_gain: float  # that of a perfect split, which ends the search; inf if it is unknown
    left_has_higher_mean: bool  # surrogates only: the mean of y is at least as high left of the primary split

    # The results.
    candidates: Annotated[Array, Owned(CANDIDATE_DTYPE)]
    n_candidates: int
    categories: Annotated[Array, Owned(CATEGORY_DTYPE)]  # each feature's start at its `first_category`
    best_candidates: Int64Buffer  # the candidate indices in descending order of score
    average_gain: float  # C4.5 only: per unit of weight


@define_struct
class Workspace(Struct):
    """One thread's buffers for searching one feature."""

    node: SearchNode
    poll: Callback  # reports progress, and raises if the job is interrupted or exceeds a limit
    unreported_work: int

    dominated_gain: float  # a feature that gains no more cannot be among the `n_best_features`
    best_gains: Float64Buffer  # those of the best features so far, in descending order
    n_best_gains: int

    # Sums vectors.
    sum_missing: Float64Buffer  # the samples with a missing value, which are not items
    sum_scored: Float64Buffer  # the items, and those samples too if their direction is learned
    sum_buffer: Float64Buffer
    missing_left_fraction: float  # 1 while the missing values are tried in the left child, and otherwise 0
    min_child_weight: float

    # The splits, by the number of items on their left.
    left_counts: Float64Buffer  # 0 if no threshold lies at the split
    left_weights: Float64Buffer
    left_statistics: Float64Buffer
    right_statistics: Float64Buffer  # only if `needs_child_statistics`
    scored_statistic: float  # of `sum_scored`
    gains: Float64Buffer  # -inf if the split is not allowed
    n_items: int
    n_skipped_thresholds: int  # C4.5 only: those within the bins that are not promising

    # Histogram bins as items.
    bin_storage: Float64Buffer
    bins: Float64View  # a sums vector per bin, aligned to the cache lines
    bin_offsets: Int64Buffer  # per item, where its bin starts
    bin_codes: Int64Buffer  # per item, its code
    gain_bounds: Float64Buffer  # per item
    is_promising: UInt8Buffer  # per bin
    integer_bins: Int64View  # boosting only: the feature's part of `gradient_histogram`
    cumulative_bins: Int64Buffer  # boosting only

    # Samples as items.
    codes: Int32Buffer  # per sample, in the node's order
    destinations: Int32Buffer  # per sample: scratch space
    entries: Int64Buffer  # code << 32 | sample index, ascending. Those with a missing value follow the items
    n_entries: int
    sample_sums: Float64View  # by sample index: the node's, or `selected_sums`
    class_offsets: Int32View
    selected_sums: Float64Buffer
    selected_class_offsets: Int32Buffer

    # For sorting.
    entry_buffer: Int64Buffer
    bucket_offsets: Int32Buffer
    sort_keys: Float64Buffer
    order: Int64Buffer


@inline_function
def report_work(workspace: Workspace, amount: int) -> None:
    """Count some work, and call `workspace.poll` every few milliseconds."""
    workspace.unreported_work += amount
    if workspace.unreported_work > _WORK_PER_POLL:
        workspace.unreported_work = 0
        call_python(workspace.poll)


@subroutine
def _grow_item_buffers(workspace: Workspace, length: int) -> None:
    workspace.left_counts = grow_buffer(workspace.left_counts, length)
    workspace.left_weights = grow_buffer(workspace.left_weights, length)
    workspace.left_statistics = grow_buffer(workspace.left_statistics, length)
    workspace.right_statistics = grow_buffer(workspace.right_statistics, length)
    workspace.gains = grow_buffer(workspace.gains, length)


@inline_function
def set_item_count(workspace: Workspace, n_items: int) -> None:
    """Set `n_items`, and make room for that many splits, and for a vector that extends beyond the last."""
    workspace.n_items = n_items
    if n_items + 2 * LANE_COUNT > len(workspace.gains):
        _grow_item_buffers(workspace, n_items + 2 * LANE_COUNT)


@subroutine
def _grow_bin_buffers(workspace: Workspace, n_bins: int, storage_length: int) -> None:
    workspace.bin_storage = grow_buffer(workspace.bin_storage, storage_length + _ALIGNMENT_PADDING)
    workspace.bins = align_buffer(workspace.bin_storage)
    workspace.bin_offsets = grow_buffer(workspace.bin_offsets, n_bins)
    workspace.bin_codes = grow_buffer(workspace.bin_codes, n_bins)


@inline_function
def reserve_bins(workspace: Workspace, n_bins: int) -> None:
    """Make room for `n_bins` bins, and for those that a search of subsets appends. Their content is undefined."""
    storage_length = (n_bins + MAX_EXHAUSTIVE_CATEGORIES) * workspace.node.n_sums
    if storage_length > len(workspace.bins) or n_bins > len(workspace.bin_codes):
        _grow_bin_buffers(workspace, n_bins, storage_length)


@subroutine
def attach_node(workspace: Workspace, node: SearchNode) -> None:
    """Prepare `workspace` for searching features of `node`."""
    workspace.node = node
    workspace.dominated_gain = node.min_gain
    workspace.n_best_gains = 0
    workspace.best_gains = grow_buffer(workspace.best_gains, node.n_best_features + 1)
    workspace.sum_missing = grow_buffer(workspace.sum_missing, node.n_sums)
    workspace.sum_scored = grow_buffer(workspace.sum_scored, node.n_sums)
    workspace.sum_buffer = grow_buffer(workspace.sum_buffer, 2 * node.n_sums)
