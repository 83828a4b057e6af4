"""One boosting iteration, from the gradients to the updated predictions, in one compiled call."""

from triarbor.engine.boosting.gradients import N_BLOCK_SUMS, Gradients, compute_gradients
from triarbor.engine.boosting.partition import reserve_boosted_nodes
from triarbor.engine.boosting.samples import NO_HISTOGRAM, GradientSamples, get_range, get_segment_rows
from triarbor.engine.compiler.buffers import clear_items, copy_items, grow_buffer
from triarbor.engine.compiler.inlining import inline_function
from triarbor.engine.compiler.intrinsics import call_python, count_bits
from triarbor.engine.compiler.scatter import add_at_indices
from triarbor.engine.compiler.structs import Callback, Int32View, Int64Buffer, Struct, define_struct
from triarbor.engine.compiler.subroutines import subroutine
from triarbor.engine.compiler.team import Team, run_team_tasks
from triarbor.engine.growth.export import Exporter, export_only_tree
from triarbor.engine.growth.grower import grow_subtree
from triarbor.engine.growth.state import Grower
from triarbor.engine.growth.tree_buffers import TreeBuffers
from triarbor.engine.preprocessing.random_keys import derive_key
from triarbor.engine.preprocessing.row_sampling import RowDraw, draw_rows

_MAX_SUM_BITS = 50  # of a fixed-point sum over all samples, which `load_packed_pairs` can then convert
_MAX_PACKED_BITS = 61
_MIN_DIVISOR = 1e-300
_MIN_HESSIAN_RATIO = 1e-30  # to the absolute gradients, so that `chance_gain` stays finite


@define_struct
class TreeJob(Struct):
    """What one thread, or the whole team, needs to grow the tree of one output after another."""

    grower: Grower
    samples: GradientSamples
    exporter: Exporter
    gradients: Gradients
    ordered_rows: Int32View  # the subsample, and then the passengers
    n_sampled_rows: int
    output: int
    shard_sums: Int64Buffer  # (n_shards, 2)


@define_struct
class BoostingJob(Struct):
    team: Team
    tree_jobs: list[TreeJob]  # one per thread if each grows its own trees, and otherwise one
    outputs: list[TreeBuffers]  # the trees of each output
    gradients: Gradients
    seed: int
    iteration: int
    has_subsample: bool
    draw: RowDraw
    learning_rate: float
    max_step: float
    adjusts_values: bool
    adjust_values: Callback  # replaces the Newton steps in the tree of `tree_jobs[0]`


@subroutine
def grow_iteration(job: BoostingJob) -> None:
    """Append a tree to each of `job.outputs`, and add it to the raw predictions."""
    gradients = job.gradients
    run_team_tasks(job.team, compute_gradients, gradients, gradients.n_tasks)
    if job.has_subsample:
        _order_subsample(job)
    if len(job.tree_jobs) > 1:
        run_team_tasks(job.team, _grow_tree, job, gradients.n_outputs)
    else:
        for output in range(gradients.n_outputs):
            _grow_tree(job, 0, output)
    job.iteration += 1


@subroutine
def _order_subsample(job: BoostingJob) -> None:
    """Write the training rows to `ordered_rows`, which the tree jobs share, with the drawn ones first."""
    draw_rows(job.draw, job.iteration)
    counts = job.draw.counts
    ordered_rows = job.tree_jobs[0].ordered_rows
    n_sampled_rows = job.tree_jobs[0].n_sampled_rows
    n_drawn = 0
    for row in range(len(counts)):
        ordered_rows[n_drawn if counts[row] else n_sampled_rows + row - n_drawn] = row
        n_drawn += counts[row]


@subroutine
def _grow_tree(job: BoostingJob, thread_index: int, output: int) -> None:
    tree_job = job.tree_jobs[thread_index]
    grower = tree_job.grower
    samples = tree_job.samples
    tree_job.output = output
    _start_tree(tree_job)
    random_key = derive_key(job.seed, job.iteration * job.gradients.n_outputs + output)
    grow_subtree(grower, tree_job.n_sampled_rows, 0, random_key)

    tree = grower.tree
    root_hessian = (samples.nodes[0].packed_hessian_sum >> grower.node.count_bits) * grower.node.hessian_unit
    if tree.n_nodes == 1 and root_hessian < grower.node.min_weight_leaf:
        tree.values[0] = 0.0  # the loss is flat, so a Newton step could be arbitrarily large
    _remove_useless_splits(grower, samples)
    if job.adjusts_values:
        call_python(job.adjust_values)
    for node_id in range(tree.n_nodes):
        tree.values[node_id] = min(max(tree.values[node_id], -job.max_step), job.max_step) * job.learning_rate
    run_team_tasks(samples.team, _add_leaf_values, tree_job, samples.n_shards)
    export_only_tree(tree_job.exporter, job.outputs[output])


@inline_function
def _start_tree(tree_job: TreeJob) -> None:
    """Choose the fixed-point format for the gradients of `tree_job.output`, and make all rows the root's."""
    gradients = tree_job.gradients
    samples = tree_job.samples
    node = samples.node
    absolute_sum = squared_sum = hessian_sum = 0.0
    for block in range(gradients.n_blocks):
        sums = gradients.block_sums[(block * gradients.n_outputs + tree_job.output) * N_BLOCK_SUMS :]
        absolute_sum += sums[0]
        squared_sum += sums[1]
        hessian_sum += sums[2]
    node.count_bits = count_bits(samples.n_training_rows)
    hessian_bits = min(_MAX_PACKED_BITS - node.count_bits, _MAX_SUM_BITS)
    node.gradient_unit = max(absolute_sum / (1 << _MAX_SUM_BITS), _MIN_DIVISOR)
    node.hessian_unit = max(hessian_sum / (1 << hessian_bits), _MIN_DIVISOR)
    samples.chance_gain = squared_sum / max(hessian_sum, _MIN_HESSIAN_RATIO * absolute_sum, _MIN_DIVISOR)

    clear_items(tree_job.grower.budget_counts, len(tree_job.grower.budget_counts))
    samples.n_histograms = 0
    samples.n_free_histograms = 0
    samples.reusable_histogram = NO_HISTOGRAM
    samples.rows = grow_buffer(samples.rows, len(tree_job.ordered_rows))
    samples.row_buffer = grow_buffer(samples.row_buffer, len(tree_job.ordered_rows))
    samples.branches = grow_buffer(samples.branches, len(tree_job.ordered_rows))
    samples.gradient_pairs = grow_buffer(samples.gradient_pairs, 2 * samples.n_training_rows)
    tree_job.shard_sums = grow_buffer(tree_job.shard_sums, 2 * samples.n_shards)
    reserve_boosted_nodes(samples, 1)
    run_team_tasks(samples.team, _start_shard, tree_job, samples.n_shards)

    root = samples.nodes[0]
    root.gradient_sum = 0
    root.packed_hessian_sum = 0
    for shard in range(samples.n_shards):
        root.gradient_sum += tree_job.shard_sums[2 * shard]
        root.packed_hessian_sum += tree_job.shard_sums[2 * shard + 1]
    root.weight = 0.0 if len(samples.row_weights) else tree_job.n_sampled_rows
    if len(samples.row_weights):
        for position in range(tree_job.n_sampled_rows):
            root.weight += samples.row_weights[tree_job.ordered_rows[position]]


@subroutine
def _start_shard(tree_job: TreeJob, _thread_index: int, shard: int) -> None:
    """Write the root's two segments of a shard, and the fixed-point gradients of its training samples."""
    samples = tree_job.samples
    n_sampled_rows = tree_job.n_sampled_rows
    for is_passenger in range(2):
        size = len(tree_job.ordered_rows) - n_sampled_rows if is_passenger else n_sampled_rows
        start = is_passenger * n_sampled_rows + size * shard // samples.n_shards
        stop = is_passenger * n_sampled_rows + size * (shard + 1) // samples.n_shards
        positions = get_range(samples, 0, 2 * shard + is_passenger)
        positions[0] = start
        positions[1] = stop
        copy_items(tree_job.ordered_rows, start, samples.rows, start, stop - start)

    offset = tree_job.output * tree_job.gradients.stride
    negative_gradients = tree_job.gradients.negative_gradients[offset:]
    hessians = tree_job.gradients.hessians[offset:]
    gradient_factor = 1 / samples.node.gradient_unit
    hessian_factor = 1 / samples.node.hessian_unit
    shift = samples.node.count_bits
    pairs = samples.gradient_pairs
    rows = get_segment_rows(samples, 0, 2 * shard)
    for row in range(rows[0], rows[len(rows) - 1] + 1):  # with any passengers between them
        pairs[2 * row] = int(negative_gradients[row] * gradient_factor)
        hessian = int(hessians[row] * hessian_factor) + 1  # rounded up, so that it is never 0
        pairs[2 * row + 1] = (hessian << shift) + 1
    gradient_sum = 0
    packed_hessian_sum = 0
    for position in range(len(rows)):
        gradient_sum += pairs[2 * rows[position]]
        packed_hessian_sum += pairs[2 * rows[position] + 1]
    tree_job.shard_sums[2 * shard] = gradient_sum
    tree_job.shard_sums[2 * shard + 1] = packed_hessian_sum


@inline_function
def _remove_useless_splits(grower: Grower, samples: GradientSamples) -> None:
    """Make a leaf of each node without a positive gain in its subtree, and write `is_reachable`.

    A split without gain is tried at all because it can expose an interaction, as in XOR.
    """
    tree = grower.tree
    nodes = tree.nodes
    samples.nodes[0].is_reachable = True
    for node_id in range(tree.n_nodes - 1, -1, -1):  # children have higher ids than their parent
        node = nodes[node_id]
        if node.n_children:
            has_gain = tree.conditions[node.first_condition].gain > grower.impurity_tolerance * node.total_impurity
            if not (has_gain or nodes[node.first_child].n_children or nodes[node.first_child + 1].n_children):
                node.n_children = 0
            samples.nodes[node.first_child].is_reachable = node.n_children > 0
            samples.nodes[node.first_child + 1].is_reachable = node.n_children > 0


@subroutine
def _add_leaf_values(tree_job: TreeJob, _thread_index: int, shard: int) -> None:
    samples = tree_job.samples
    tree = samples.tree
    raw_predictions = tree_job.gradients.raw_predictions[tree_job.output * tree_job.gradients.stride :]
    for node_id in range(tree.n_nodes):
        if samples.nodes[node_id].is_reachable and not tree.nodes[node_id].n_children:
            for segment in range(2 * shard, 2 * shard + 2):
                rows = get_segment_rows(samples, node_id, segment)
                add_at_indices(tree.values[node_id:], 0, rows, len(rows), raw_predictions, 0)
