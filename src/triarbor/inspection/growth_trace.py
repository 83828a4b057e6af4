"""The growth of a tree, node by node: each split table, why a feature was chosen, and why a node is a leaf."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from triarbor.data.dataset import Dataset
from triarbor.engine import PRUNING_TOLERANCE, ExactNode
from triarbor.errors import Message, MessagePart, Option
from triarbor.formatting.nodes import NodeFormatter
from triarbor.formatting.values import escape_text, format_condition, format_count, format_quantity, format_statistic
from triarbor.inspection.node_replay import NodeReplay, ReplayedNode
from triarbor.inspection.split_table import NodeSplits, SplitTable, evaluate_splits
from triarbor.learn.fit_result import FitResult
from triarbor.learn.pruning.cost_complexity import PruningPath
from triarbor.learn.trees.base import TreeLearner
from triarbor.model.traversal import PathConstraint, iter_paths
from triarbor.model.tree import Tree
from triarbor.model.tree_model import TreeModel
from triarbor.utils.parallel import Executor

_TIE_TOLERANCE = 1e-9  # relative


def trace_growth(
    learner: TreeLearner[Any], fit: FitResult, dataset: Dataset, n_nodes: int, executor: Executor
) -> Iterator[Message]:
    """Yield a paragraph for each of the first `n_nodes` nodes in preorder. `learner` made `fit` from `dataset`."""
    model = fit.model
    assert isinstance(model, TreeModel)
    replay = NodeReplay(learner, model, dataset, executor)
    formatter = NodeFormatter(model)
    for visit, constraints in islice(iter_paths(model), n_nodes):
        heading = _format_heading(formatter, visit.node_id, constraints)
        yield Message(heading, "\n", _describe_node(replay, fit, formatter, visit.node_id))
    omitted_count = model.tree.node_count - n_nodes
    if omitted_count > 0:
        yield Message(f"{format_quantity(omitted_count, 'more node')} not shown; ", Option("nodes"), " shows more.")


def _format_heading(formatter: NodeFormatter, node_id: int, constraints: dict[str, PathConstraint]) -> str:
    path = " AND ".join(format_condition(constraint.condition) for constraint in constraints.values()) or "the root"
    counts = ": ".join(filter(None, [formatter.format_size(node_id), formatter.format_class_counts(node_id)]))
    return f"Node {node_id}: {path} ({counts})"


def _describe_node(replay: NodeReplay, fit: FitResult, formatter: NodeFormatter, node_id: int) -> Message:
    """Return the node's split table, unless the grower would not search the node, and a sentence on the outcome."""
    node = replay.replay_node(node_id)
    if replay.model.tree.children(node_id):
        node_splits = evaluate_splits(replay, node, node_id)
        return Message(f"{node_splits.table}\n  {_explain_choice(node_splits, replay.learner.ranks_by_gain_ratio)}.")

    prefix = f"  Leaf, predicting {formatter.format_prediction(node_id)}"
    if not node.exact_node.is_splittable:
        return Message(f"{prefix}: ", _explain_unsplittable_leaf(replay, node.exact_node), ".")
    table = evaluate_splits(replay, node, node_id).table
    return Message(f"{table}\n{prefix}: ", _explain_splittable_leaf(replay, fit, node, table), ".")


def _explain_choice(node_splits: NodeSplits, ranks_by_gain_ratio: bool) -> str:
    """Return why an internal node splits on its feature."""
    table, ineligible_features = node_splits
    (chosen_feature,) = (feature for feature, split in enumerate(table.splits) if split.chosen)
    prefix = f"Split on {escape_text(table[chosen_feature].feature)}"
    if chosen_feature != table.winner:
        if ranks_by_gain_ratio:
            return f"{prefix}: pruning raised this split from a subtree"
        return f"{prefix}: it is the best of the features that were sampled at this node"

    score_name = "gain ratio" if ranks_by_gain_ratio else "gain"
    scores = [split.gain_ratio if ranks_by_gain_ratio else split.gain for split in table.splits]
    best_score = scores[chosen_feature]
    text = f"{prefix}: its {score_name} of {format_statistic(best_score)} is the highest"
    if ineligible_features:
        text += " among the eligible features"
    eligible_scores = [score for feature, score in enumerate(scores) if feature not in ineligible_features]
    if np.isclose(eligible_scores, best_score, rtol=_TIE_TOLERANCE, atol=0).sum() > 1:
        text += ", and it is the first of the features that tie"
    return text


def _explain_unsplittable_leaf(replay: NodeReplay, node: ExactNode) -> MessagePart:
    """Return which stopping condition holds at a node that the growth policy does not split."""
    policy = replay.policy
    if node.total_impurity <= 0:
        return "all its rows have the same " + ("value" if replay.model.classes is None else "class")
    if policy.max_depth is not None and node.depth >= policy.max_depth:
        return Message("it is at ", Option("max_depth"))
    if not policy.is_within_limits(node.make_leaf().nodes, node.depth)[0]:
        return Message("it is too small to split, by ", Option("min_samples_split"), " or ", Option("min_samples_leaf"))
    return "its training error is negligible"


def _explain_splittable_leaf(replay: NodeReplay, fit: FitResult, node: ReplayedNode, table: SplitTable) -> MessagePart:
    """Return why a node that meets no stopping condition is a leaf, by growing and pruning its subtree again."""
    learner = replay.learner
    if table.winner is None:
        if learner.ranks_by_gain_ratio:
            return "no feature has a valid split with a positive gain"
        return "no feature has a valid split"

    subtree = replay.regrow_subtree(node)
    if subtree.node_count == 1:
        return Message("the best split gains less than ", Option("min_impurity_decrease"))

    subtree_text = f"the subtree of {format_quantity(subtree.n_leaves, 'leaf', 'leaves')} that grew here"
    collapsed_subtree = learner.collapse_tree(subtree)
    if collapsed_subtree.node_count == 1:
        training_errors = subtree.nodes["weight"][0] - subtree.value[0].max()
        return f"{subtree_text} was collapsed, as it too makes {format_count(training_errors)} training errors"

    pruner = learner.make_pessimistic_pruner(replay.model.schema)
    if pruner:
        leaf = collapsed_subtree.prune_nodes(np.ones(collapsed_subtree.node_count, bool))
        leaf_errors = pruner.sum_leaf_estimates(leaf)
        subtree_errors = pruner.sum_leaf_estimates(collapsed_subtree)
        return (
            f"pruned, since a leaf is estimated to make {leaf_errors:.2f} errors, "
            f"and {subtree_text} {subtree_errors:.2f}; a subtree must be better by {PRUNING_TOLERANCE}"
        )

    if fit.pruning and fit.pruning.selected_penalty is not None:
        path = fit.pruning.path
        penalty = fit.pruning.selected_penalty
        effective_alpha = _compute_effective_alpha(subtree, replay.model, path)
        if effective_alpha <= path.add_tie_tolerance(np.array(penalty)):
            return Message(
                f"pruned, since {subtree_text} reduces the risk by at most {effective_alpha:.3g} per leaf, and ",
                Option(path.penalty_name),
                f" is {penalty:.3g}",
            )

    if learner.params.pruning == "reduced_error":
        return f"pruned, since {subtree_text} does no better on the validation set"
    return Message(Option("max_leaf_nodes"), " was reached, or ", Option("max_features"), " sampled other features")


def _compute_effective_alpha(subtree: Tree, model: TreeModel, path: PruningPath) -> float:
    """Return the penalty at which `subtree` is pruned to a leaf, on the scale of `path`, the whole tree's path."""
    subtree_path = PruningPath(replace(model, tree=subtree), path.penalty_name)
    return max(subtree_path.effective_alphas[0] * subtree_path.penalty_unit / path.penalty_unit, 0.0)
