"""Growing exact trees on all threads.

The leader splits the large nodes, with the team searching their features. It defers each smaller node to a task, and
the threads then grow those subtrees whole, largest first. One thread does the same on a large table, because the
buffers of the large nodes are then freed before the trees take up memory.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Annotated, NamedTuple

import numpy as np

from triarbor.engine.compiler.buffers import copy_items, grow_buffer
from triarbor.engine.compiler.inlining import inline_function
from triarbor.engine.compiler.structs import Int64View, Struct, View, define_struct
from triarbor.engine.compiler.subroutines import subroutine
from triarbor.engine.compiler.team import Team, run_team_tasks, start_team
from triarbor.engine.criteria.registry import CRITERIA
from triarbor.engine.exact.compaction import activate_row_table, add_row_tables
from triarbor.engine.exact.partition import partition_node
from triarbor.engine.exact.routing import write_thresholds
from triarbor.engine.exact.samples import TASK_DTYPE, ExactSamples, TargetSpec, TaskQueue, load_task_samples
from triarbor.engine.exact.summaries import (
    compute_class_impurity,
    compute_regression_impurity,
    search_node,
    summarize_classes,
    summarize_regression,
)
from triarbor.engine.exact.surrogates import make_surrogate_node
from triarbor.engine.growth.export import SUBTREE_DTYPE, Exporter, export_trees
from triarbor.engine.growth.grower import grow_subtree
from triarbor.engine.growth.limits import GrowthBudget
from triarbor.engine.growth.policy import GrowthPolicy
from triarbor.engine.growth.state import Grower, make_grower
from triarbor.engine.growth.tree_buffers import TreeBuffers
from triarbor.engine.preprocessing.feature_index import FeatureIndex
from triarbor.engine.preprocessing.weight_scale import get_weight_unit, scale_block_weights
from triarbor.engine.records import NodeState
from triarbor.engine.splitting.exact_search import search_feature
from triarbor.engine.splitting.scoring import bind_criterion
from triarbor.engine.splitting.selection import Searcher
from triarbor.model.tree import Tree
from triarbor.model.tree_block import TreeBlock
from triarbor.utils.arrays import Array
from triarbor.utils.parallel import Executor

_COST_PER_CELL = 2  # of growing a tree, in the executor's unit
_TASKS_PER_THREAD = 4
_MIN_SEQUENTIALLY_DEFERRED_SAMPLES = 1 << 15


class Target(NamedTuple):
    spec: TargetSpec
    y: Array  # (n_rows,): class indices, or numbers

    def order_samples(self, sample_indices: Array) -> Array:
        """Return a root's `sample_indices` in the order that the criterion needs."""
        if CRITERIA[self.spec.criterion_name].uses_median:
            return sample_indices[self.y[sample_indices].argsort(kind="stable")]
        return sample_indices


class RootSamples(NamedTuple):
    """The training samples of one tree."""

    sample_indices: Array  # ascending
    weights: Array | None  # (n_rows,): positive at `sample_indices`
    depth: int = 0
    only_feature: int = -1  # if it is not negative, the tree splits on no other feature


@define_struct
class _SubtreeJob(Struct):
    growers: list[Grower]  # by thread
    samples: list[ExactSamples]
    queue: TaskQueue
    task_order: Int64View
    subtrees: Annotated[Array, View(SUBTREE_DTYPE)]  # by task


def make_exact_grower(
    features: FeatureIndex, target: Target, policy: GrowthPolicy, budget: GrowthBudget, thread_index: int = 0
) -> Grower:
    """Return a grower whose `samples` are `ExactSamples`."""
    spec = target.spec
    criterion_spec = CRITERIA[spec.criterion_name]
    criterion_class = criterion_spec.import_class()
    grower = make_grower(features, policy, spec.n_classes or 1, budget, thread_index)
    grower.search_node = search_node
    grower.partition_node = partition_node
    grower.node.search_feature = search_feature
    grower.node.criterion_parameter = spec.weight_cutoff
    bind_criterion(grower.node, criterion_class, criterion_spec.uses_median)

    samples = ExactSamples()
    grower.samples = samples
    add_row_tables(samples, features, policy)
    if spec.n_classes is None:
        grower.summarize_node = summarize_regression
        samples.compute_impurity = compute_regression_impurity.specialize(criterion_class)
        samples.targets = np.ascontiguousarray(target.y, np.float64)
    else:
        grower.summarize_node = summarize_classes
        samples.compute_impurity = compute_class_impurity.specialize(criterion_class)
        samples.labels = np.ascontiguousarray(target.y, np.uint16)
        samples.unit_weight = np.ones(1)
        samples.class_scale = np.ones(spec.n_classes) if spec.class_scale is None else spec.class_scale
    samples.max_surrogates = min(policy.max_surrogates, features.n_features - 1)
    if samples.max_surrogates:
        samples.omits_unused_surrogates = policy.omits_unused_surrogates
        samples.is_surrogate_excluded = np.zeros(features.n_features, bool)
        samples.is_surrogate_excluded[list(policy.excluded_surrogates)] = True
        samples.surrogate_node = make_surrogate_node(features, samples.max_surrogates)
    return grower


def make_task_queue(target: Target, roots: Sequence[RootSamples], seed: int) -> TaskQueue:
    """Return a task for each of `roots`."""
    root_samples = [target.order_samples(root.sample_indices) for root in roots]
    random_key = (seed + (1 << 63)) % (1 << 64) - (1 << 63)  # the same bits, as an int64
    tasks = []
    stop = 0
    for root in roots:
        tasks.append((stop, stop + len(root.sample_indices), root.depth, random_key, root.only_feature))
        stop += len(root.sample_indices)
    queue = TaskQueue(
        tasks=np.array(tasks, TASK_DTYPE),
        rows=np.ascontiguousarray(root_samples[0] if len(roots) == 1 else np.concatenate(root_samples), np.int32),
        n_tasks=len(roots),
        n_positions=stop,
    )
    if any(root.weights is not None for root in roots):
        queue.weights = np.concatenate(
            [
                np.ones(len(indices)) if root.weights is None else root.weights[indices]
                for root, indices in zip(roots, root_samples, strict=True)
            ],
            dtype=np.float64,
        )
    return queue


def grow_trees(
    features: FeatureIndex, target: Target, policy: GrowthPolicy, roots: Sequence[RootSamples], executor: Executor
) -> list[Tree]:
    """Grow one tree per root."""
    return _grow_block(features, target, policy, roots, executor, roots_per_tree=1).list_trees()


def grow_combined_tree(
    features: FeatureIndex, target: Target, policy: GrowthPolicy, roots: Sequence[RootSamples], executor: Executor
) -> Tree:
    """Grow one tree per root, and return them as one `Tree` whose first nodes are the roots."""
    return _grow_block(features, target, policy, roots, executor, roots_per_tree=len(roots)).arrays


def _grow_block(
    features: FeatureIndex,
    target: Target,
    policy: GrowthPolicy,
    roots: Sequence[RootSamples],
    executor: Executor,
    roots_per_tree: int,
) -> TreeBlock:
    queue = make_task_queue(target, roots, policy.seed)
    weight_unit = 1.0
    if queue.weights is not None and policy.is_scale_invariant:
        weight_unit = get_weight_unit(float(queue.weights.max()))
        queue.weights /= weight_unit
        policy = policy.rescale_weights(weight_unit)

    n_searched_features = features.n_features if roots[0].only_feature < 0 else 1
    n_threads = executor.get_thread_count(_COST_PER_CELL * queue.n_positions * n_searched_features)
    with start_team(executor, n_threads) as team:
        exporter = _grow_roots_on_team(features, target, policy, queue, team, executor)
    del queue

    output = export_trees(exporter, roots_per_tree)
    return scale_block_weights(output.get_block(), weight_unit, has_classes=target.spec.n_classes is not None)


def _grow_roots_on_team(
    features: FeatureIndex, target: Target, policy: GrowthPolicy, queue: TaskQueue, team: Team, executor: Executor
) -> Exporter:
    """Grow the trees of `queue`, and return only what their export needs, so that the rest is freed."""
    budget = GrowthBudget(queue.n_positions, target.spec.n_classes or 1, team.n_threads, executor, team.check_interrupt)
    make_grower_for_thread = partial(make_exact_grower, features, target, policy, budget)
    exporter = Exporter(root_ids=np.empty(queue.n_tasks, np.int64))
    deferred_tasks = TaskQueue()
    top_tree = _grow_large_nodes(make_grower_for_thread, queue, team, exporter, deferred_tasks)
    sources = [top_tree]
    if deferred_tasks.n_tasks:
        growers = [make_grower_for_thread(index) for index in range(team.n_threads)]
        sources += [grower.tree for grower in growers]
        tasks = deferred_tasks.task_storage[: deferred_tasks.n_tasks]
        exporter.subtrees = np.empty(len(tasks), SUBTREE_DTYPE)
        job = _SubtreeJob(
            growers=growers,
            samples=[grower.samples for grower in growers],
            queue=deferred_tasks,
            task_order=(tasks["start"] - tasks["stop"]).argsort(),
            subtrees=exporter.subtrees,
        )
        _grow_deferred_subtrees(team, job)
        budget.check_limits()
    exporter.sources = sources
    return exporter


def _grow_large_nodes(
    make_grower_for_thread: Callable[[int], Grower],
    queue: TaskQueue,
    team: Team,
    exporter: Exporter,
    deferred_tasks: TaskQueue,
) -> TreeBuffers:
    """Return the top of each tree, and add the subtrees below to `deferred_tasks`. A small job defers none."""
    leader = make_grower_for_thread(0)
    if team.n_threads > 1:
        growers = [leader, *map(make_grower_for_thread, range(1, team.n_threads))]
        workspaces = [grower.workspace for grower in growers]
        leader.searcher = Searcher(team=team, workspaces=workspaces, candidates_per_task=1)
    if team.n_threads > 1 or (queue.n_tasks == 1 and queue.n_positions >= _MIN_SEQUENTIALLY_DEFERRED_SAMPLES):
        leader.samples.deferred_tasks = deferred_tasks
        leader.defer_node = _defer_node
        leader.max_deferred_size = queue.n_positions // (_TASKS_PER_THREAD * team.n_threads)
    _grow_roots(leader, leader.samples, queue, exporter)
    return leader.tree


@inline_function
def grow_exact_subtree(grower: Grower, samples: ExactSamples, n_samples: int, depth: int, random_key: int) -> int:
    """Call `grow_subtree`, and complete its result."""
    root_id = grow_subtree(grower, n_samples, depth, random_key)
    if samples.table_level:
        activate_row_table(samples, grower, 0)
    write_thresholds(samples, grower.tree, grower.node.features)
    return root_id


@subroutine
def _grow_task(grower: Grower, samples: ExactSamples, queue: TaskQueue, task_index: int) -> int:
    task = queue.tasks[task_index]
    grower.only_feature = task.only_feature
    return grow_exact_subtree(
        grower, samples, load_task_samples(samples, queue, task_index), task.depth, task.random_key
    )


@subroutine
def _grow_roots(grower: Grower, samples: ExactSamples, queue: TaskQueue, exporter: Exporter) -> None:
    for task_index in range(queue.n_tasks):
        exporter.root_ids[task_index] = _grow_task(grower, samples, queue, task_index)


@subroutine
def _defer_node(samples: ExactSamples, grower: Grower, state: NodeState) -> int:
    queue = samples.deferred_tasks
    n_samples = state.stop - state.start
    start = queue.n_positions
    queue.n_positions += n_samples
    queue.row_storage = grow_buffer(queue.row_storage, queue.n_positions)
    queue.task_storage = grow_buffer(queue.task_storage, queue.n_tasks + 1)
    queue.rows = queue.row_storage
    queue.tasks = queue.task_storage
    copy_items(samples.rows, state.start, queue.row_storage, start, n_samples)
    if samples.is_weighted or len(queue.weights):  # fractional instances make the samples weighted midway
        first_unwritten = start if len(queue.weights) else 0
        queue.weight_storage = grow_buffer(queue.weight_storage, queue.n_positions)
        queue.weights = queue.weight_storage
        for position in range(first_unwritten, queue.n_positions):
            queue.weights[position] = 1.0
    if samples.is_weighted:
        copy_items(samples.weights, state.start, queue.weights, start, n_samples)
    task = queue.tasks[queue.n_tasks]
    task.start = start
    task.stop = queue.n_positions
    task.depth = state.depth
    task.random_key = state.random_key
    task.only_feature = grower.only_feature
    queue.n_tasks += 1
    return queue.n_tasks - 1


@subroutine
def _grow_deferred_subtree(job: _SubtreeJob, thread_index: int, order_index: int) -> None:
    task_index = job.task_order[order_index]
    subtree = job.subtrees[task_index]
    subtree.source_index = thread_index + 1
    subtree.root_id = _grow_task(job.growers[thread_index], job.samples[thread_index], job.queue, task_index)


@subroutine
def _grow_deferred_subtrees(team: Team, job: _SubtreeJob) -> None:
    run_team_tasks(team, _grow_deferred_subtree, job, job.queue.n_tasks)
