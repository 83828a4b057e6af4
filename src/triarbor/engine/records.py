"""The records that the steps of growth pass to each other.

The samples of the nodes that are still growing are stored contiguously, node by node. A *sample position* is an index
into these arrays, so a sample that goes down several branches has several positions. A feature's *code* is the rank of
its value among the distinct values, or its category. The code after the last stands for a missing value.

A *sums vector* summarizes a set of samples. Its first four elements are added with one instruction. In a node with more
than two classes, the weight of each class follows, padded with zeros to a multiple of four.
"""

from typing import Annotated, NamedTuple

import numpy as np

from triarbor.engine.compiler.jit import Record

# Offsets into a sums vector.
COUNT_OFFSET = 0
WEIGHT_OFFSET = 1  # the adjusted weight: the sample weight after priors and losses
STATISTIC_OFFSET = 2  # the weighted sum of the centered targets, the gradients, the votes, or one class of two
SQUARES_OFFSET = 3  # regression only: the weighted sum of the squared centered targets
CLASS_OFFSET = 4

RELATIVE_GAIN_TOLERANCE = 1e-10  # gains that differ by less than this fraction of the node's impurity are tied

MIN_BRANCH_FRACTION = 1e-6  # a branch with at most this fraction of the known weight gets no fractional instances

UNDECIDED = -3  # no branch: none was learned for missing values, or no condition has routed the sample

# The best split of one node on one feature.
CANDIDATE_DTYPE = np.dtype(
    [
        ("gain", np.float64),  # -inf if there is no split, and then the fields after `is_constant` are undefined
        ("score", np.float64),  # by which the node chooses among its candidates: the gain or the gain ratio, or -inf
        ("feature", np.int32),
        ("is_constant", np.int32),  # all samples of the node have the same code
        ("kind", np.int32),  # LESS_EQUAL, GREATER, SUBSET or MULTIWAY
        ("n_branches", np.int32),
        ("default_branch", np.int32),  # the branch learned for missing values, or UNDECIDED
        ("left_code", np.int32),  # the largest code below the threshold
        ("first_category", np.int32),  # where the split's categories start in their array
        ("n_categories", np.int32),
        ("split_information", np.float64),  # multiplied by the node's weight, like the gain
        ("threshold_penalty", np.float64),  # the bits that identify the threshold among all that are allowed
    ],
    align=True,
)
Candidate = Annotated[Record, CANDIDATE_DTYPE]

# A node that may still be split.
NODE_STATE_DTYPE = np.dtype(
    [
        ("node_id", np.int64),
        ("start", np.int64),  # the first sample position
        ("stop", np.int64),  # one past the last sample position
        ("depth", np.int64),
        ("random_key", np.int64),  # a seed that depends only on the path from the root
    ]
)
NodeState = Annotated[Record, NODE_STATE_DTYPE]


class SplitConstraints(NamedTuple):
    """The limits that a split must satisfy, and how splits are compared. `SearchNode` has the same fields."""

    min_samples_leaf: int = 1
    min_weight_leaf: float = 0.0
    # Each side of a threshold needs min(min_child_fraction * known weight, max_required_child_weight).
    min_child_fraction: float = 0.0
    max_required_child_weight: float = 0.0
    weight_tolerance: float = 0.0  # a weight this far below a limit still satisfies it
    learn_missing_direction: bool = False  # missing values go to the better child; otherwise the score omits them
    n_best_features: int = 1  # a feature that cannot be among this many best may get no split; 0 keeps every feature's
    compute_split_information: bool = False  # fill in `split_information` and `threshold_penalty`
    compare_by_gain_ratio: bool = False  # compare the thresholds of one feature by gain ratio instead of gain
    allow_reversed_direction: bool = False  # values below the threshold may go to either branch
