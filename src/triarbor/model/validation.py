"""Validation of trees read from a file or a pickle. The kernels have no bounds checks, so every index is checked."""

import numpy as np

from triarbor.errors import InputError
from triarbor.model.layout import (
    CATEGORY_DTYPE,
    DISTRIBUTE_FRACTIONALLY,
    LESS_EQUAL,
    MULTIWAY,
    NODE_DTYPE,
    SPLIT_DTYPE,
    SUBSET,
)
from triarbor.utils.arrays import Array, compute_offsets, concatenate_ranges

# The product of two values between these limits neither underflows nor overflows a float64.
MIN_WEIGHT = 1e-150
_MAX_MAGNITUDE = 1e150

_MAX_IMPURITY = 1e250  # allows for a weight times a squared target, summed over the rows
_WEIGHT_SUM_TOLERANCE = 1e-3  # relative


def require_valid(condition: object, requirement: str) -> None:
    """Raise InputError with the text `requirement` unless `condition`, a scalar or an array, is true throughout."""
    if condition is True:  # avoids NumPy's overhead in per-column checks
        return
    if not np.all(np.asarray(condition)):
        raise InputError(f"The model is damaged: {requirement}.")


def require_in_range(
    values: Array, field_name: str, min_value: float = -_MAX_MAGNITUDE, max_value: float = _MAX_MAGNITUDE
) -> None:
    """Raise InputError unless all `values` are in [min_value, max_value], which excludes NaN."""
    is_in_range = bool(((values >= min_value) & (values <= max_value)).all())
    require_valid(is_in_range, f"{field_name} must be in [{min_value}, {max_value}]")


def validate_tree_arrays(nodes: Array, conditions: Array, categories: Array, value: Array) -> None:
    """Raise InputError unless the arrays of a `Tree` are consistent. Each step relies on the steps before it."""
    _validate_array_type(nodes, "nodes", NODE_DTYPE, ndim=1)
    _validate_array_type(conditions, "conditions", SPLIT_DTYPE, ndim=1)
    _validate_array_type(categories, "categories", CATEGORY_DTYPE, ndim=1)
    _validate_array_type(value, "value", np.dtype(np.float64), ndim=2)
    _validate_statistics(nodes, conditions, value)
    _validate_children(nodes)
    _validate_fractional_weights(nodes)
    _validate_ranges(nodes, "nodes", "first_condition", "n_conditions", len(conditions))
    _validate_ranges(conditions, "conditions", "first_category", "n_categories", len(categories))
    require_valid(
        (nodes["n_conditions"] > 0) == (nodes["n_children"] > 0),
        "nodes.n_conditions must be positive at internal nodes and 0 at leaves",
    )
    require_valid(
        (nodes["default_branch"] >= DISTRIBUTE_FRACTIONALLY) & (nodes["default_branch"] < nodes["n_children"]),
        f"nodes.default_branch must be in [{DISTRIBUTE_FRACTIONALLY}, n_children)",
    )
    _validate_conditions(nodes, conditions)
    _validate_categories(nodes, conditions, categories)


def _validate_array_type(array: Array, array_name: str, dtype: np.dtype, ndim: int) -> None:
    require_valid(array.dtype == dtype, f"{array_name} has an unexpected dtype")
    require_valid(array.ndim == ndim, f"{array_name} must be {ndim}-dimensional")


def _validate_statistics(nodes: Array, conditions: Array, value: Array) -> None:
    require_valid(len(nodes) > 0, "nodes must not be empty")
    require_valid(len(value) == len(nodes), "value must have one row per node")
    require_in_range(value, "value")
    require_in_range(nodes["weight"], "nodes.weight", MIN_WEIGHT)
    require_valid(nodes["n_samples"] >= 0, "nodes.n_samples must not be negative")
    require_in_range(nodes["total_impurity"], "nodes.total_impurity", -_MAX_IMPURITY, _MAX_IMPURITY)
    require_in_range(conditions["gain"], "conditions.gain", -_MAX_IMPURITY, _MAX_IMPURITY)
    require_in_range(conditions["agreement"], "conditions.agreement", -_MAX_IMPURITY, _MAX_IMPURITY)


def _validate_children(nodes: Array) -> None:
    """Check that `first_child` and `n_children` define a tree rooted at node 0."""
    child_counts = nodes["n_children"].astype(np.int64)
    require_valid((child_counts == 0) | (child_counts >= 2), "nodes.n_children must be 0 or at least 2")
    require_valid(child_counts.sum() == len(nodes) - 1, "nodes.n_children must sum to the number of nodes minus 1")
    child_ids = concatenate_ranges(nodes["first_child"], child_counts)
    parent_ids = np.arange(len(nodes)).repeat(child_counts)
    require_valid(child_ids > parent_ids, "nodes.first_child must be greater than the node's ID")
    require_valid(
        np.sort(child_ids) == np.arange(1, len(nodes)),
        "nodes.first_child must give every node except the root exactly one parent",
    )


def _validate_fractional_weights(nodes: Array) -> None:
    """Check that the branch fractions sum to 1 at each node that distributes rows fractionally."""
    is_fractional = (nodes["default_branch"] == DISTRIBUTE_FRACTIONALLY) & (nodes["n_children"] > 0)
    parent_ids = np.flatnonzero(is_fractional)
    child_counts = nodes["n_children"][parent_ids]
    child_ids = concatenate_ranges(nodes["first_child"][parent_ids], child_counts)
    parent_indices = np.arange(len(parent_ids)).repeat(child_counts)
    child_weight_sums = np.bincount(parent_indices, weights=nodes["weight"][child_ids], minlength=len(parent_ids))
    require_valid(
        np.isclose(child_weight_sums, nodes["weight"][parent_ids], rtol=_WEIGHT_SUM_TOLERANCE, atol=0),
        "nodes.weight must equal the sum over the node's children if it uses fractional instances",
    )


def _validate_ranges(records: Array, array_name: str, offset_field: str, count_field: str, total_count: int) -> None:
    """Check that the index ranges of `records` are consecutive and cover `range(total_count)` exactly."""
    counts = records[count_field]
    count_name = f"{array_name}.{count_field}"
    require_valid(counts >= 0, f"{count_name} must not be negative")
    require_valid(
        records[offset_field] == compute_offsets(counts),
        f"{array_name}.{offset_field} must be the sum of the preceding {count_field}",
    )
    require_valid(counts.sum() == total_count, f"{count_name} must sum to {total_count}, the number of stored records")


def _repeat_per_condition(nodes: Array, field_name: str) -> Array:
    """Return the field `field_name` of the node that each condition belongs to, of shape (n_conditions,)."""
    return nodes[field_name].repeat(nodes["n_conditions"])


def _validate_conditions(nodes: Array, conditions: Array) -> None:
    """Check that each condition's fields, and those of its node, are consistent with its kind."""
    kinds = conditions["kind"]
    thresholds = conditions["threshold"]
    require_in_range(kinds, "conditions.kind", LESS_EQUAL, MULTIWAY)
    uses_codes = kinds >= SUBSET
    is_multiway = kinds == MULTIWAY
    branch_counts = _repeat_per_condition(nodes, "n_children")
    default_branches = _repeat_per_condition(nodes, "default_branch")
    is_only_condition = _repeat_per_condition(nodes, "n_conditions") == 1

    require_valid(
        np.where(uses_codes, np.isnan(thresholds), thresholds > -np.inf),
        "conditions.threshold must be NaN for a categorical split and greater than -inf for a numeric split",
    )
    require_valid(
        uses_codes == (conditions["n_categories"] > 0),
        "conditions.n_categories must be positive for a categorical split and 0 for a numeric split",
    )
    require_valid(
        np.where(is_multiway, is_only_condition, branch_counts == 2),
        "nodes.n_conditions must be 1 for a multiway split, and nodes.n_children must be 2 for any other split",
    )
    require_valid(
        (thresholds != np.inf) | (is_only_condition & (default_branches == 1) & (kinds == LESS_EQUAL)),
        f"an infinite conditions.threshold requires kind {LESS_EQUAL}, default_branch 1 and no surrogates",
    )
    require_valid(
        (default_branches != DISTRIBUTE_FRACTIONALLY) | (is_only_condition & (kinds != SUBSET)),
        f"nodes.default_branch {DISTRIBUTE_FRACTIONALLY} (fractional instances) is not supported with surrogates "
        "or subset splits",
    )
    # A multiway split has one branch per category, and optionally a last branch for missing values.
    has_missing_branch = default_branches >= 0
    require_valid(
        ~is_multiway | (branch_counts == conditions["n_categories"] + has_missing_branch),
        "nodes.n_children of a multiway split must be n_categories, plus 1 if it has a default branch",
    )
    require_valid(
        ~is_multiway | ~has_missing_branch | (default_branches == branch_counts - 1),
        "nodes.default_branch of a multiway split must be negative or its last branch",
    )


def _validate_categories(nodes: Array, conditions: Array, categories: Array) -> None:
    """Check that the categories of each condition are sorted by code and lead to branches of its node."""
    category_counts = conditions["n_categories"]
    codes = categories["code"]
    branches = categories["branch"]
    branch_counts = _repeat_per_condition(nodes, "n_children").repeat(category_counts)
    require_valid((branches >= 0) & (branches < branch_counts), "categories.branch must be in [0, n_children)")
    require_valid(codes >= 0, "categories.code must not be negative")

    indices_in_condition = np.arange(len(categories)) - conditions["first_category"].repeat(category_counts)
    exceeds_previous_code = np.diff(codes.astype(np.int64), prepend=-1) > 0
    require_valid(
        (indices_in_condition == 0) | exceeds_previous_code,
        "categories.code must be strictly increasing within a condition",
    )
    is_multiway = (conditions["kind"] == MULTIWAY).repeat(category_counts)
    require_valid(
        ~is_multiway | (branches == indices_in_condition), "categories.branch of a multiway split must be 0, 1, 2, ..."
    )
