"""The record dtypes in which a tree is stored.

A node's children have consecutive IDs that are greater than its own. An internal node has a primary split condition,
followed by any surrogates. A row takes the branch given by the first condition that can route it, and otherwise the
node's `default_branch`. No condition can route a missing value.
"""

import numpy as np

# The values of a split condition's `kind`.
LESS_EQUAL = 0  # branch 0 if value <= threshold, else branch 1; an infinite threshold splits off the missing values
GREATER = 1  # branch 0 if value > threshold, else branch 1; only surrogates use it
SUBSET = 2  # the branch of the value's category; an unlisted category is passed to the next condition
MULTIWAY = 3  # the branch of the value's category; an unlisted category is an empty branch, so the row stops here

# The values of `default_branch` other than a branch index.
STOP_AT_NODE = -1  # the row gets the prediction of the node itself
DISTRIBUTE_FRACTIONALLY = -2  # the row goes to every child, in proportion to the child's weight

NODE_DTYPE = np.dtype(
    [
        ("first_child", np.int32),  # a node ID
        ("n_children", np.int32),
        ("first_condition", np.int32),  # an index into the SPLIT_DTYPE records
        ("n_conditions", np.int32),
        ("default_branch", np.int32),
        ("n_samples", np.int32),
        ("weight", np.float64),
        ("total_impurity", np.float64),  # the impurity times `weight`
    ],
    align=True,
)

SPLIT_DTYPE = np.dtype(
    [
        ("feature", np.int32),
        ("kind", np.int32),
        ("first_category", np.int32),  # an index into the CATEGORY_DTYPE records
        ("n_categories", np.int32),
        ("threshold", np.float64),  # NaN for SUBSET and MULTIWAY
        ("gain", np.float64),  # the decrease in total impurity; a surrogate's is scaled by its adjusted agreement
        ("agreement", np.float64),  # the fraction of the weight that takes the same branch as under the primary split
    ],
    align=True,
)

# The categories of a split condition are sorted by code.
CATEGORY_DTYPE = np.dtype([("code", np.int32), ("branch", np.int32)], align=True)
