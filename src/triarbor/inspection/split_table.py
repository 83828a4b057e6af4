"""The best split on each feature at one node, as the engine's split search finds and scores it."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from triarbor.data.dataset import align_classes, read_dataset
from triarbor.engine import CRITERIA, FeatureSplit, GrowthPolicy
from triarbor.errors import InputError
from triarbor.formatting.tables import TabularResult, format_table
from triarbor.formatting.values import (
    format_categories,
    format_condition,
    format_quantity,
    format_statistic,
    truncate_list,
)
from triarbor.inspection.measures import compute_mean_impurity
from triarbor.inspection.model_access import get_estimator, get_tree_model
from triarbor.inspection.node_replay import AppliedSplit, NodeReplay, ReplayedNode
from triarbor.learn.parameters.declaration import Constraint, check_parameter, integer_interval
from triarbor.learn.registry import find_entry, make_learner
from triarbor.learn.trees.base import TreeLearner
from triarbor.model.traversal import CategorySet
from triarbor.utils.parallel import Executor

_TITLE_BY_STATISTIC = {"gain": "gain", "split_info": "split info", "gain_ratio": "gain ratio", "gini": "Gini after"}
_MAX_CATEGORY_LIST_WIDTH = 40


class Split(NamedTuple):
    """The best split on one feature. A statistic is NaN if there is no split, or if it does not apply.

    Attributes
    ----------
    feature : str
        The name of the feature.
    threshold : float
        The threshold of a numeric split.
    gain : float
        The decrease in the model's impurity per unit of weight, minus C4.5's penalty for choosing a threshold or
        CART's penalty for many categories.
    split_info : float
        The entropy of the branch sizes, with missing values as one more branch. Classification only.
    gain_ratio : float
        `gain` divided by `split_info`. Classification only.
    gini : float
        The Gini impurity of the branches, averaged by their weight. Classification only.
    chosen : bool
        Whether the tree splits on this feature at this node.
    test : str
        The split condition as text.
    remark : str
        For C4.5, the threshold penalty and the reason why the split is ineligible, if any.
    """

    feature: str
    threshold: float = math.nan
    gain: float = math.nan
    split_info: float = math.nan
    gain_ratio: float = math.nan
    gini: float = math.nan
    chosen: bool = False
    test: str = "no split"
    remark: str = ""


@dataclass(frozen=True, repr=False)
class SplitTable(TabularResult):
    """The result of `split_table`: a sequence of `Split`, which prints as a table.

    `to_frame()` has one column per field of `Split`.

    Attributes
    ----------
    splits : tuple of Split
        One per feature, in the model's order.
    criterion : str
        The name of the model's impurity criterion.
    impurity : float
        The impurity of the node.
    winner : int or None
        The index of the feature that the split search selects, or None if no split is allowed. After subtree raising
        or with `max_features`, it may differ from the feature that is `chosen`.
    """

    splits: tuple[Split, ...]
    criterion: str
    impurity: float
    winner: int | None

    def __len__(self) -> int:
        return len(self.splits)

    def __getitem__(self, index: int) -> Split:
        return self.splits[index]

    def __str__(self) -> str:
        statistic_names = [
            name for name in _TITLE_BY_STATISTIC if not all(math.isnan(getattr(split, name)) for split in self.splits)
        ]
        rows = [["", "best split", *(_TITLE_BY_STATISTIC[name] for name in statistic_names), ""]]
        for split in self.splits:
            statistics = [format_statistic(getattr(split, name)) for name in statistic_names]
            remark = f"<- chosen {split.remark}" if split.chosen else split.remark
            rows.append([split.feature, split.test, *statistics, remark])
        heading = f"  {CRITERIA[self.criterion].description} = {format_statistic(self.impurity)}"
        return f"{heading}\n{format_table(rows, left_aligned_count=2, left_align_last=True)}"

    def to_records(self) -> list[dict[str, Any]]:
        return [split._asdict() for split in self.splits]


class NodeSplits(NamedTuple):
    """The split table of a node, and which of its splits take no part in the selection."""

    table: SplitTable
    ineligible_features: set[int]  # those that have a split, which C4.5 excludes for its low gain


class _CandidateScore(NamedTuple):
    gain: float  # per unit of weight, after any penalty
    is_eligible: bool = True
    remark: str = ""


def split_table(model: Any, X: Any, y: Any, node: int = 0, *, sample_weight: Any = None) -> SplitTable:
    """Return the best split on each feature at one node of a tree, with its gain and other statistics.

    Parameters
    ----------
    model : fitted estimator
        An ID3, C4.5 or CART estimator. The search is repeated with its parameters.
    X : array-like or dataframe of shape (n_samples, n_features)
        The features that `model` was fitted on.
    y : array-like of shape (n_samples,)
        The target that `model` was fitted on.
    node : int, default=0
        The ID of the node. The root is 0.
    sample_weight : array-like of shape (n_samples,), default=None
        The weights that `model` was fitted with.

    Returns
    -------
    table : SplitTable
        A sequence of splits, one per feature, that prints as text and has `to_frame()`.

    Examples
    --------
    >>> from triarbor import CARTClassifier, split_table
    >>> X = [[1, 5], [2, 6], [3, 5], [4, 6]]
    >>> y = ["no", "no", "yes", "yes"]
    >>> best_split = split_table(CARTClassifier(pruning="none").fit(X, y), X, y)[0]
    >>> best_split.test, best_split.gain, best_split.chosen
    ('<= 2.5', 0.5, True)
    """
    tree_model = get_tree_model(model)
    params = get_estimator(model)
    learner = make_learner(params) if find_entry(params) else None
    if not isinstance(learner, TreeLearner):
        raise InputError("split_table requires the ID3, C4.5 or CART estimator itself, because it uses its parameters.")
    node_count = tree_model.tree.node_count

    def is_node_id(value: Any) -> bool:
        return integer_interval(0).accepts(value) and value < node_count

    check_parameter("node", node, Constraint(f"from 0 to {node_count - 1}", is_node_id))
    is_regression = tree_model.classes is None
    dataset = align_classes(read_dataset(X, y, sample_weight, is_regression), tree_model.classes)
    with Executor(params.n_jobs) as executor:
        replay = NodeReplay(learner, tree_model, dataset, executor)
        return evaluate_splits(replay, replay.replay_node(node), node).table


def evaluate_splits(replay: NodeReplay, node: ReplayedNode, node_id: int) -> NodeSplits:
    """Search and score every feature at `node_id`, for which `replay.replay_node` returned `node`."""
    model = replay.model
    total_weight = float(node.adjusted_weights.sum())
    search_result = node.exact_node.search_result
    splits = [Split(column.name) for column in model.schema.columns]
    ineligible_features = set()
    for split in search_result.splits:
        score = _score_split(replay.policy, split, total_weight, search_result.average_gain)
        applied_split = replay.apply_split(node, split)
        splits[split.feature] = _make_split(applied_split, score, is_classification=model.classes is not None)
        if not score.is_eligible:
            ineligible_features.add(split.feature)

    chosen_feature = int(model.tree.feature[node_id])
    if chosen_feature >= 0:
        splits[chosen_feature] = splits[chosen_feature]._replace(chosen=True)
    table = SplitTable(
        splits=tuple(splits),
        criterion=model.criterion,
        impurity=node.exact_node.total_impurity / total_weight,
        winner=search_result.best_feature,
    )
    return NodeSplits(table, ineligible_features)


def _score_split(
    policy: GrowthPolicy, split: FeatureSplit, total_weight: float, average_gain: float
) -> _CandidateScore:
    """Return the score of `split` at a node of `total_weight`. Only C4.5 uses `average_gain`."""
    if not policy.ranks_by_gain_ratio:
        return _CandidateScore(split.gain / total_weight)
    is_textbook = policy.is_in_average is None
    threshold_penalty = 0.0 if is_textbook else float(split.candidate["threshold_penalty"])
    return _make_c45_score(
        gain=(split.gain - threshold_penalty) / total_weight,
        unpenalized_gain=split.gain / total_weight,
        average_gain=average_gain,
        is_eligible=bool(split.candidate["score"] > -math.inf),
    )


def _make_c45_score(gain: float, unpenalized_gain: float, average_gain: float, is_eligible: bool) -> _CandidateScore:
    remarks = []
    if unpenalized_gain > gain:
        remarks.append(f"after a threshold penalty of {format_statistic(unpenalized_gain - gain)}")
    if not is_eligible:
        reason = "no gain" if gain <= 0 else f"below the average gain, {format_statistic(average_gain)}"
        remarks.append(f"ineligible: {reason}")
    return _CandidateScore(gain, is_eligible, remark="; ".join(remarks))


def _make_split(applied_split: AppliedSplit, score: _CandidateScore, is_classification: bool) -> Split:
    split = Split(
        feature=applied_split.branch_conditions[0].column.name,
        threshold=applied_split.threshold,
        gain=score.gain,
        test=_format_split_condition(applied_split),
        remark=score.remark,
    )
    if not is_classification:
        return split
    branch_weights = applied_split.branch_weights
    split_information = compute_mean_impurity(branch_weights.sum(axis=1)[None], "entropy")
    return split._replace(
        split_info=split_information,
        gain_ratio=score.gain / split_information if split_information else math.nan,
        gini=compute_mean_impurity(branch_weights[:-1], "gini"),
    )


def _format_split_condition(applied_split: AppliedSplit) -> str:
    """Return text without the feature's name, such as "3 branches", "{a, b} or not" or "<= 2.5"."""
    if applied_split.is_multiway:
        return format_quantity(len(applied_split.branch_conditions), "branch", "branches")
    condition = applied_split.branch_conditions[0]
    if isinstance(condition, CategorySet):
        return "{" + truncate_list(format_categories(condition), _MAX_CATEGORY_LIST_WIDTH) + "} or not"
    unnamed_column = replace(condition.column, name="")
    return format_condition(replace(condition, column=unnamed_column)).strip()
