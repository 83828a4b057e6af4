"""Moving the samples of a split node to its children, in place.

A *fractional instance* is a sample that goes to every child with a fraction of its weight, as in C4.5. The children
then extend beyond their parent's positions. Those are free, because depth-first growth splits the last pending node.
"""

from triarbor.engine.compiler.buffers import copy_items
from triarbor.engine.compiler.inlining import inline_function
from triarbor.engine.compiler.intrinsics import select_branchless
from triarbor.engine.compiler.scatter import partition_items
from triarbor.engine.compiler.subroutines import subroutine
from triarbor.engine.exact.compaction import select_row_table
from triarbor.engine.exact.routing import append_routed_condition, count_branches, route_samples
from triarbor.engine.exact.samples import ExactSamples, reserve_positions, store_unit_weights
from triarbor.engine.exact.surrogates import add_surrogates
from triarbor.engine.growth.grower import choose_majority_branch, spend_budget
from triarbor.engine.growth.limits import FRACTIONAL_INSTANCE_COUNT
from triarbor.engine.growth.policy import MAJORITY_BRANCH
from triarbor.engine.growth.state import Grower
from triarbor.engine.records import MIN_BRANCH_FRACTION, UNDECIDED, Candidate, NodeState
from triarbor.engine.splitting.state import report_work
from triarbor.model.layout import DISTRIBUTE_FRACTIONALLY


@subroutine
def partition_node(samples: ExactSamples, grower: Grower, state: NodeState, split: Candidate) -> int:
    """The `partition_node` of an exact tree."""
    select_row_table(samples, grower, state)
    n_undecided = route_samples(samples, grower, state, split, samples.branches)
    append_routed_condition(samples, grower.tree, split)
    default_branch = grower.default_branch if split.default_branch == UNDECIDED else split.default_branch
    if n_undecided and default_branch == MAJORITY_BRANCH:
        count_branches(samples, state, split.n_branches)
        default_branch = choose_majority_branch(samples.child_weights[0], samples.child_weights[1])
    if samples.max_surrogates:
        add_surrogates(samples, grower, state, split, n_undecided)

    is_fractional = n_undecided > 0 and default_branch == DISTRIBUTE_FRACTIONALLY
    if n_undecided and not is_fractional:
        branches = samples.branches
        for index in range(state.stop - state.start):
            branches[index] = select_branchless(branches[index] < 0, max(default_branch, 0), branches[index])
    if is_fractional or split.n_branches > 2:
        _partition_multiway(samples, grower, state, split.n_branches)
    else:
        _partition_binary(samples, grower, state)
    return default_branch


@inline_function
def _partition_binary(samples: ExactSamples, grower: Grower, state: NodeState) -> None:
    n_samples = state.stop - state.start
    n_right = partition_items(samples.rows[state.start :], samples.branches, n_samples, samples.row_buffer)
    if samples.is_weighted:
        partition_items(samples.weights[state.start :], samples.branches, n_samples, samples.value_buffer)
    grower.child_starts[0] = state.start
    grower.child_starts[1] = state.stop - n_right
    grower.child_starts[2] = state.stop


@subroutine
def _partition_multiway(samples: ExactSamples, grower: Grower, state: NodeState, n_children: int) -> None:
    """Partition among any number of children. The undecided samples become fractional instances, last in each child."""
    n_samples = state.stop - state.start
    count_branches(samples, state, n_children)
    cursors = samples.child_counts
    fractions = samples.child_weights
    n_fractional = n_samples
    known_weight = 0.0
    for child in range(n_children):
        n_fractional -= cursors[child]
        known_weight += fractions[child]
    spend_budget(grower, FRACTIONAL_INSTANCE_COUNT, n_fractional * n_children)
    report_work(grower.workspace, n_fractional * n_children)

    position = state.start
    for child in range(n_children):
        fractions[child] /= known_weight
        size = cursors[child] + n_fractional * (fractions[child] > MIN_BRANCH_FRACTION)
        grower.child_starts[child] = position
        cursors[child] = position
        position += size
    grower.child_starts[n_children] = position

    if n_fractional and not samples.is_weighted:
        store_unit_weights(samples)
    is_weighted = samples.is_weighted
    old_rows = samples.row_buffer
    old_weights = samples.value_buffer
    copy_items(samples.rows, state.start, old_rows, 0, n_samples)
    if is_weighted:
        copy_items(samples.weights, state.start, old_weights, 0, n_samples)
    reserve_positions(samples, position)
    rows = samples.rows
    weights = samples.weights
    branches = samples.branches
    n_kept = 0  # the fractional instances move to the start of the old samples
    for index in range(n_samples):
        branch = branches[index]
        if branch < 0:
            old_rows[n_kept] = old_rows[index]
            old_weights[n_kept] = old_weights[index]
            n_kept += 1
        else:
            destination = cursors[branch]
            cursors[branch] = destination + 1
            rows[destination] = old_rows[index]
            if is_weighted:
                weights[destination] = old_weights[index]
    if n_fractional:
        for child in range(n_children):
            for index in range(grower.child_starts[child + 1] - cursors[child]):
                rows[cursors[child] + index] = old_rows[index]
                weights[cursors[child] + index] = old_weights[index] * fractions[child]
