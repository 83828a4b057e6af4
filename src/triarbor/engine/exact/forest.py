"""Growing a batch of a forest's trees, from drawing their rows to exporting them, in one compiled call."""

import numpy as np

from triarbor.engine.compiler.buffers import clear_items, grow_buffer
from triarbor.engine.compiler.inlining import inline_function
from triarbor.engine.compiler.structs import Float64View, Int32View, Struct, define_struct
from triarbor.engine.compiler.subroutines import subroutine
from triarbor.engine.exact.samples import ExactSamples, reserve_root
from triarbor.engine.exact.trees import Target, grow_exact_subtree, make_exact_grower
from triarbor.engine.growth.export import Exporter, export_only_tree
from triarbor.engine.growth.limits import GrowthBudget
from triarbor.engine.growth.policy import GrowthPolicy
from triarbor.engine.growth.state import Grower
from triarbor.engine.growth.tree_buffers import TreeBuffers
from triarbor.engine.preprocessing.feature_index import FeatureIndex
from triarbor.engine.preprocessing.random_keys import derive_key
from triarbor.engine.preprocessing.row_sampling import RowDraw, draw_rows
from triarbor.engine.preprocessing.weight_scale import get_weight_unit, scale_block_weights
from triarbor.model.tree_block import TreeBlock
from triarbor.utils.arrays import Array
from triarbor.utils.parallel import Executor


@define_struct
class _ForestJob(Struct):
    grower: Grower
    samples: ExactSamples
    exporter: Exporter
    output: TreeBuffers
    draw: RowDraw
    ordered_rows: Int32View  # all that can be drawn, in the order that the criterion needs
    row_weights: Float64View  # empty for unit weights
    balances_classes: bool
    # If `scales_limits`, these fractions of each tree's weight are its limits.
    scales_limits: bool
    min_weight_leaf: float
    min_gain_to_split: float


def grow_forest_trees(
    features: FeatureIndex,
    target: Target,
    policy: GrowthPolicy,
    draw: RowDraw,
    weights: Array | None,
    balances_classes: bool,
    tree_indices: range,
    executor: Executor,
) -> TreeBlock:
    """Grow the trees at `tree_indices`.

    A row's weight in a tree is its element of `weights` times its count in `draw`. `balances_classes` then gives the
    classes equal weights. If `policy` is scale invariant, it must have been made for a total weight of 1.
    """
    n_outputs = target.spec.n_classes or 1
    budget = GrowthBudget(len(draw.rows), n_outputs, 1, executor, executor.raise_if_cancelled)
    grower = make_exact_grower(features, target, policy, budget)
    job = _ForestJob(
        grower=grower,
        samples=grower.samples,
        exporter=Exporter(sources=[grower.tree], root_ids=np.zeros(1, np.int64)),
        output=TreeBuffers(n_outputs=n_outputs),
        draw=draw,
        ordered_rows=target.order_samples(draw.rows if len(draw.sample_sizes) == 1 else np.sort(draw.rows)),
        balances_classes=balances_classes,
        scales_limits=policy.is_scale_invariant,
        min_weight_leaf=policy.constraints.min_weight_leaf,
        min_gain_to_split=policy.min_gain_to_split,
    )
    weight_unit = 1.0
    if weights is not None:
        weight_unit = get_weight_unit(float(weights.max())) if policy.is_scale_invariant else 1.0
        job.row_weights = weights / weight_unit
    _grow_trees(job, tree_indices.start, tree_indices.stop)
    return scale_block_weights(job.output.get_block(), weight_unit, has_classes=target.spec.n_classes is not None)


@subroutine
def _grow_trees(job: _ForestJob, first_tree: int, stop_tree: int) -> None:
    grower = job.grower
    samples = job.samples
    samples.is_weighted = True
    reserve_root(samples, len(job.ordered_rows) + 1)
    for tree_index in range(first_tree, stop_tree):
        draw_rows(job.draw, tree_index)
        n_samples, total_weight = _load_drawn_samples(job)
        if job.balances_classes:
            _balance_classes(samples, n_samples, total_weight)
        if job.scales_limits:
            grower.node.min_weight_leaf = job.min_weight_leaf * total_weight
            grower.min_gain_to_split = job.min_gain_to_split * total_weight
        clear_items(grower.budget_counts, len(grower.budget_counts))
        grow_exact_subtree(grower, samples, n_samples, 0, derive_key(job.draw.seed, tree_index))
        export_only_tree(job.exporter, job.output)


@inline_function
def _load_drawn_samples(job: _ForestJob) -> tuple[int, float]:
    """Write the drawn rows to the first sample positions, and return their number and their total weight."""
    rows = job.samples.rows
    weights = job.samples.weights
    ordered_rows = job.ordered_rows
    row_weights = job.row_weights
    counts = job.draw.counts
    n_samples = 0
    total_weight = 0.0
    for index in range(len(ordered_rows)):
        row = ordered_rows[index]
        weight = counts[row] * (row_weights[row] if len(row_weights) else 1.0)
        rows[n_samples] = row
        weights[n_samples] = weight
        total_weight += weight
        n_samples += counts[row] > 0  # branchless
    return n_samples, total_weight


@subroutine
def _balance_classes(samples: ExactSamples, n_samples: int, total_weight: float) -> None:
    """Scale the weights so that the classes that occur share `total_weight` equally."""
    n_classes = len(samples.class_scale)
    samples.child_weights = grow_buffer(samples.child_weights, n_classes)
    class_weights = samples.child_weights
    clear_items(class_weights, n_classes)
    n_present = 0
    for position in range(n_samples):
        label = samples.labels[samples.rows[position]]
        n_present += class_weights[label] == 0
        class_weights[label] += samples.weights[position]
    for position in range(n_samples):
        samples.weights[position] *= total_weight / (n_present * class_weights[samples.labels[samples.rows[position]]])
