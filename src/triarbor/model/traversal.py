"""Depth-first traversal of a tree model, with its split records decoded into conditions on columns."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from triarbor.model.layout import GREATER, LESS_EQUAL
from triarbor.model.schema import Column, Label, Schema
from triarbor.model.tree_model import TreeModel
from triarbor.utils.arrays import Array


@dataclass(frozen=True)
class Interval:
    """The condition `lower < value <= upper`. If both bounds are infinite, any non-missing value satisfies it."""

    column: Column
    lower: float = -math.inf
    upper: float = math.inf


@dataclass(frozen=True)
class CategorySet:
    """The condition that the value's category code is in `codes`."""

    column: Column
    codes: tuple[int, ...]  # sorted

    @property
    def includes_infrequent(self) -> bool:
        """Whether `codes` contains the code for infrequent and unseen categories, which is the highest."""
        return bool(self.codes) and self.codes[-1] == len(self.column.categories)

    @property
    def labels(self) -> tuple[Label, ...]:
        """The category of each code, except the code for infrequent categories."""
        codes = self.codes[:-1] if self.includes_infrequent else self.codes
        return tuple(self.column.categories[code] for code in codes)


@dataclass(frozen=True)
class Missing:
    """The condition that the value is missing."""

    column: Column


Condition = Interval | CategorySet | Missing


@dataclass(frozen=True)
class NodeVisit:
    """A node, and the branch that leads to it from its parent."""

    node_id: int  # the node ID
    depth: int
    condition: Condition | None  # from the parent's primary split; None at the root
    is_default_branch: bool  # it receives the rows that none of the parent's split conditions can route


class PathConstraint(NamedTuple):
    """The combined conditions on one column along a path from the root."""

    condition: Condition  # the intersection of those conditions
    fraction: float  # the product, over those conditions, of the child's training weight divided by the parent's
    accepts_missing: bool  # each of those branches is a default branch, so a missing value follows the path


def walk_tree(model: TreeModel, max_depth: int | None = None) -> Iterator[NodeVisit]:
    """Yield the nodes of `model` in preorder, down to `max_depth`."""
    nodes = model.tree.nodes
    child_counts = nodes["n_children"]
    stack = [NodeVisit(node_id=0, depth=0, condition=None, is_default_branch=False)]
    while stack:
        visit = stack.pop()
        yield visit
        n_children = child_counts.item(visit.node_id)
        if n_children == 0 or (max_depth is not None and visit.depth >= max_depth):
            continue
        node = nodes[visit.node_id]
        first_child = int(node["first_child"])
        default_branch = int(node["default_branch"])
        conditions = get_branch_conditions(model, int(node["first_condition"]), n_children)
        for branch in reversed(range(n_children)):
            child_visit = NodeVisit(
                node_id=first_child + branch,
                depth=visit.depth + 1,
                condition=conditions[branch],
                is_default_branch=branch == default_branch,
            )
            stack.append(child_visit)


def iter_paths(model: TreeModel, max_depth: int | None = None) -> Iterator[tuple[NodeVisit, dict[str, PathConstraint]]]:
    """Yield each visit of `walk_tree` with the constraints on the path from the root to its node.

    The constraints are keyed by column name, in the order in which the columns first occur on the path.
    """
    weights = model.tree.nodes["weight"].tolist()
    parent_ids = model.tree.parent.tolist()
    constraints_by_depth: list[dict[str, PathConstraint]] = []
    for visit in walk_tree(model, max_depth):
        del constraints_by_depth[visit.depth :]
        constraints = dict(constraints_by_depth[-1]) if constraints_by_depth else {}
        if visit.condition:
            name = visit.condition.column.name
            fraction = weights[visit.node_id] / weights[parent_ids[visit.node_id]]
            constraint = PathConstraint(visit.condition, fraction, accepts_missing=visit.is_default_branch)
            if name in constraints:
                constraint = _merge_constraints(constraints[name], constraint)
            constraints[name] = constraint
        constraints_by_depth.append(constraints)
        yield visit, constraints


def _merge_constraints(earlier: PathConstraint, later: PathConstraint) -> PathConstraint:
    return PathConstraint(
        condition=intersect_conditions(earlier.condition, later.condition),
        fraction=earlier.fraction * later.fraction,
        accepts_missing=earlier.accepts_missing and later.accepts_missing,
    )


def intersect_conditions(earlier: Condition | None, later: Condition) -> Condition:
    """Return the intersection of two compatible conditions on one column, or `later` if their types differ."""
    if isinstance(earlier, Interval) and isinstance(later, Interval):
        return Interval(later.column, max(earlier.lower, later.lower), min(earlier.upper, later.upper))
    if isinstance(earlier, CategorySet) and isinstance(later, CategorySet):
        common_codes = set(earlier.codes).intersection(later.codes)
        return CategorySet(later.column, tuple(sorted(common_codes)))
    return later


def get_node_splits(model: TreeModel, node_id: int) -> list[list[Condition]]:
    """Return the branch conditions of the primary split of `node_id`, followed by those of each surrogate."""
    node = model.tree.nodes[node_id]
    n_children = int(node["n_children"])
    first_condition = int(node["first_condition"])
    condition_indices = range(first_condition, first_condition + int(node["n_conditions"]))
    return [get_branch_conditions(model, index, n_children) for index in condition_indices]


def get_branch_conditions(model: TreeModel, condition_index: int, n_branches: int) -> list[Condition]:
    """Return the condition of each branch of the split `model.tree.conditions[condition_index]`."""
    return decode_split(model.schema, model.tree.conditions[condition_index], model.tree.categories, n_branches)


def decode_split(schema: Schema, split: np.void, categories: Array, n_branches: int) -> list[Condition]:
    """Return the condition of each branch of `split`, a SPLIT_DTYPE record that indexes into `categories`."""
    column = schema.columns[split["feature"]]
    kind = int(split["kind"])
    if kind in (LESS_EQUAL, GREATER):
        threshold = float(split["threshold"])
        less_equal = Interval(column, upper=threshold)
        greater = Missing(column) if threshold == math.inf else Interval(column, lower=threshold)
        return [less_equal, greater] if kind == LESS_EQUAL else [greater, less_equal]

    start = int(split["first_category"])
    split_categories = categories[start : start + int(split["n_categories"])]
    codes_by_branch: list[list[int]] = [[] for _ in range(n_branches)]
    for code, branch in zip(split_categories["code"].tolist(), split_categories["branch"].tolist(), strict=True):
        codes_by_branch[branch].append(code)
    return [_decode_branch(column, codes) for codes in codes_by_branch]


def _decode_branch(column: Column, codes: list[int]) -> Condition:
    """Return the condition of the branch that receives `codes`. A binned column has one code per branch."""
    if not codes:
        return Missing(column)
    if column.bin_thresholds is not None:
        bounds = (-math.inf, *column.bin_thresholds, math.inf)
        bin_index = codes[0]
        return Interval(column, lower=bounds[bin_index], upper=bounds[bin_index + 1])
    return CategorySet(column, tuple(codes))
