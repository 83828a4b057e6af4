"""The frontier: the nodes whose splits have been found but not made. It is a stack, or in best-first growth a heap."""

from triarbor.engine.compiler.buffers import grow_buffer
from triarbor.engine.compiler.inlining import inline_function
from triarbor.engine.compiler.subroutines import subroutine
from triarbor.engine.growth.state import PARENT_SLOT, Grower


@subroutine
def _grow_frontier(grower: Grower, n_slots: int) -> None:
    grower.states = grow_buffer(grower.states, n_slots)
    grower.splits = grow_buffer(grower.splits, len(grower.states))
    grower.heap = grow_buffer(grower.heap, len(grower.states))
    grower.constant_masks = grow_buffer(grower.constant_masks, len(grower.states) * grower.n_mask_words)


@inline_function
def reserve_slots(grower: Grower, count: int) -> None:
    """Make room for `count` more nodes. This invalidates references to the frontier's records."""
    if grower.n_slots + count > len(grower.states):
        _grow_frontier(grower, 2 * (grower.n_slots + count))


@inline_function
def copy_constant_mask(grower: Grower, source_slot: int, destination_slot: int) -> None:
    masks = grower.constant_masks
    n_words = grower.n_mask_words
    for word in range(n_words):
        masks[destination_slot * n_words + word] = masks[source_slot * n_words + word]


@inline_function
def push_next_slot(grower: Grower) -> None:
    """Add the node in slot `n_slots`."""
    grower.n_slots += 1
    grower.n_pending += 1
    if grower.is_best_first:
        _sift_up(grower)


@inline_function
def pop_parent(grower: Grower) -> None:
    """Remove the next node to split, and copy it to `PARENT_SLOT`."""
    grower.n_pending -= 1
    if grower.is_best_first:
        slot = grower.heap[0]
        _sift_down(grower)
    else:
        grower.n_slots -= 1
        slot = grower.n_slots
    grower.states[PARENT_SLOT] = grower.states[slot]
    grower.splits[PARENT_SLOT] = grower.splits[slot]
    copy_constant_mask(grower, slot, PARENT_SLOT)


@inline_function
def _is_split_first(grower: Grower, slot: int, other_slot: int) -> bool:
    """Return whether `slot` has the higher gain. A tie goes to the node that is first in breadth-first order."""
    if grower.splits[slot].gain != grower.splits[other_slot].gain:
        return grower.splits[slot].gain > grower.splits[other_slot].gain
    if grower.states[slot].depth != grower.states[other_slot].depth:
        return grower.states[slot].depth < grower.states[other_slot].depth
    return grower.states[slot].start < grower.states[other_slot].start


@subroutine
def _sift_up(grower: Grower) -> None:
    """Insert the last slot into the heap."""
    heap = grower.heap
    slot = grower.n_slots - 1
    index = grower.n_pending - 1
    while index and _is_split_first(grower, slot, heap[(index - 1) >> 1]):
        heap[index] = heap[(index - 1) >> 1]
        index = (index - 1) >> 1
    heap[index] = slot


@subroutine
def _sift_down(grower: Grower) -> None:
    """Replace the top of the heap by the element at `n_pending`, which is just beyond its end."""
    heap = grower.heap
    slot = heap[grower.n_pending]
    index = 0
    while 2 * index + 1 < grower.n_pending:
        child = 2 * index + 1
        child += child + 1 < grower.n_pending and _is_split_first(grower, heap[child + 1], heap[child])
        if _is_split_first(grower, slot, heap[child]):
            break
        heap[index] = heap[child]
        index = child
    heap[index] = slot
