"""The loop that grows every tree: a single one, a forest's, a boosted one, or a subtree on a Dask worker.

A node is summarized and searched as soon as it is created, while its samples are in the cache. Its split then waits in
the frontier. The loop knows no algorithm by name, and never reads a sample: see `Grower`.
"""

from triarbor.engine.compiler.buffers import clear_items, grow_buffer
from triarbor.engine.compiler.inlining import inline_function
from triarbor.engine.compiler.intrinsics import call_python
from triarbor.engine.compiler.subroutines import subroutine
from triarbor.engine.growth.frontier import copy_constant_mask, pop_parent, push_next_slot, reserve_slots
from triarbor.engine.growth.limits import NODE_COUNT
from triarbor.engine.growth.policy import MAJORITY_BRANCH
from triarbor.engine.growth.splitter import initialize_splitter
from triarbor.engine.growth.state import PARENT_SLOT, Grower
from triarbor.engine.growth.stopping import is_accepted_by_mdl, is_splittable
from triarbor.engine.growth.tree_buffers import append_categories, reserve_nodes
from triarbor.engine.preprocessing.random_keys import derive_key
from triarbor.engine.splitting.state import report_work

DEFERRED = -1  # as a node's `n_children`: another task grows the subtree, and `first_child` is that task's index

_MIN_DEFERRED_SIZE = 32  # samples; a smaller subtree takes less time than handing it over
_RELATIVE_WEIGHT_TOLERANCE = 1e-10  # branches whose weights differ by less are tied


@inline_function
def spend_budget(grower: Grower, count_index: int, amount: int) -> None:
    """Count nodes or fractional instances before they are allocated. Past a limit, this raises InputError."""
    grower.budget_counts[count_index] += amount
    if grower.budget_counts[count_index] > grower.max_budget_counts[count_index]:
        call_python(grower.workspace.poll)


@inline_function
def choose_majority_branch(left_weight: float, right_weight: float) -> int:
    return int(right_weight > left_weight * (1 + _RELATIVE_WEIGHT_TOLERANCE))


@subroutine
def start_root(grower: Grower, n_samples: int, depth: int, random_key: int) -> int:
    """Create a node of the first `n_samples` sample positions in the frontier's next slot, and return its id."""
    initialize_splitter(grower)
    grower.n_slots = PARENT_SLOT + 1
    grower.n_pending = 0
    reserve_slots(grower, 1)
    clear_items(grower.constant_masks, 2 * grower.n_mask_words)
    reserve_nodes(grower.tree, 1)
    state = grower.states[grower.n_slots]
    state.node_id = grower.tree.n_nodes
    state.start = 0
    state.stop = n_samples
    state.depth = depth
    state.random_key = random_key
    grower.tree.n_nodes += 1
    return state.node_id


@subroutine
def grow_subtree(grower: Grower, n_samples: int, depth: int, random_key: int) -> int:
    """Append the subtree of the first `n_samples` sample positions to `grower.tree`, and return the id of its root."""
    root_id = start_root(grower, n_samples, depth, random_key)
    _evaluate_node(grower, True, True)
    n_splits = 0
    while grower.n_pending and n_splits < grower.max_splits:
        n_splits += 1
        pop_parent(grower)
        _split_parent(grower, n_splits < grower.max_splits)
    return root_id


@subroutine
def _evaluate_node(grower: Grower, may_split: bool, may_defer: bool) -> None:
    """Summarize the node in the frontier's next slot, and add it to the frontier if it has a split."""
    slot = grower.n_slots
    state = grower.states[slot]
    tree = grower.tree
    tree.nodes[state.node_id].n_children = 0
    grower.summarize_node(grower.samples, grower, state)
    if not (may_split and is_splittable(grower, state.node_id, state.depth)):
        return
    if may_defer and _MIN_DEFERRED_SIZE <= state.stop - state.start <= grower.max_deferred_size:
        tree.nodes[state.node_id].n_children = DEFERRED
        tree.nodes[state.node_id].first_child = grower.defer_node(grower.samples, grower, state)
        return

    copy_constant_mask(grower, PARENT_SLOT, slot)
    best_index = grower.search_node(grower.samples, grower, state)
    if best_index >= 0 and grower.node.candidates[best_index].gain >= grower.min_gain_to_split:
        grower.splits[slot] = grower.node.candidates[best_index]
        split = grower.splits[slot]
        split.first_category = append_categories(tree, grower.node.categories, split.first_category, split.n_categories)
        push_next_slot(grower)


@inline_function
def _split_parent(grower: Grower, may_split_children: bool) -> None:
    """Make the split in `PARENT_SLOT`, and evaluate the children."""
    tree = grower.tree
    n_children = grower.splits[PARENT_SLOT].n_branches
    spend_budget(grower, NODE_COUNT, n_children)
    report_work(grower.workspace, n_children * tree.n_outputs)
    reserve_slots(grower, n_children)
    reserve_nodes(tree, n_children)
    grower.child_starts = grow_buffer(grower.child_starts, n_children + 1)

    parent_state = grower.states[PARENT_SLOT]
    parent = tree.nodes[parent_state.node_id]
    first_child = tree.n_nodes
    tree.n_nodes += n_children
    parent.first_child = first_child
    parent.n_children = n_children
    parent.first_condition = tree.n_conditions
    parent.default_branch = grower.partition_node(grower.samples, grower, parent_state, grower.splits[PARENT_SLOT])
    parent.n_conditions = tree.n_conditions - parent.first_condition

    n_pending = grower.n_pending
    for branch in range(n_children):
        state = grower.states[grower.n_slots]
        state.node_id = first_child + branch
        state.start = grower.child_starts[branch]
        state.stop = grower.child_starts[branch + 1]
        state.depth = parent_state.depth + 1
        state.random_key = derive_key(parent_state.random_key, branch)
        _evaluate_node(grower, may_split_children, not grower.is_best_first)
    if parent.default_branch == MAJORITY_BRANCH:
        parent.default_branch = choose_majority_branch(
            tree.nodes[first_child].weight, tree.nodes[first_child + 1].weight
        )
    if grower.stops_by_mdl and not is_accepted_by_mdl(grower, parent_state.node_id):
        parent.n_children = 0
        grower.n_slots -= grower.n_pending - n_pending
        grower.n_pending = n_pending
