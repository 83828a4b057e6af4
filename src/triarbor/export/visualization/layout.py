"""The tidy tree layout of Reingold and Tilford (1981), for nodes of any size.

The breadth axis is the one along which siblings are arranged. "Left" and "right" refer to that axis.
"""

from collections.abc import Sequence

Contour = list[tuple[float, float]]  # the left and right bounds of a subtree at each depth


def compute_node_centers(parent_indices: Sequence[int], breadths: Sequence[float], spacing: float) -> list[float]:
    """Return the center of each node on the breadth axis, where the left bound of the tree is 0.

    Nodes are in preorder, and `parent_indices[0]` is ignored. `breadths` has each node's size on that axis.
    Nodes of equal depth are at least `spacing` apart, and a parent is midway between its first and last child.
    """
    n_nodes = len(parent_indices)
    children: list[list[int]] = [[] for _ in range(n_nodes)]
    for node in range(1, n_nodes):
        children[parent_indices[node]].append(node)

    offsets = [0.0] * n_nodes  # from the center of the parent
    contours: dict[int, Contour] = {}  # relative to the center of the subtree's root
    for node in reversed(range(n_nodes)):
        children_contour: Contour = []  # relative to the center of the first child
        for child in children[node]:
            child_contour = contours.pop(child)
            offsets[child] = _compute_min_offset(children_contour, child_contour, spacing)
            children_contour = _merge_contours(children_contour, _shift_contour(child_contour, offsets[child]))

        midpoint = offsets[children[node][-1]] / 2 if children[node] else 0.0
        for child in children[node]:
            offsets[child] -= midpoint
        half_breadth = breadths[node] / 2
        contours[node] = [(-half_breadth, half_breadth), *_shift_contour(children_contour, -midpoint)]

    centers = [-min(left for left, _ in contours[0])]
    for node in range(1, n_nodes):
        centers.append(centers[parent_indices[node]] + offsets[node])
    return centers


def _compute_min_offset(left_contour: Contour, right_contour: Contour, spacing: float) -> float:
    """Return the smallest shift of `right_contour` that keeps it `spacing` from `left_contour` at every depth."""
    common_levels = zip(left_contour, right_contour, strict=False)
    return max((right_bound - left_bound + spacing for (_, right_bound), (left_bound, _) in common_levels), default=0.0)


def _shift_contour(contour: Contour, offset: float) -> Contour:
    return [(left + offset, right + offset) for left, right in contour]


def _merge_contours(left_contour: Contour, right_contour: Contour) -> Contour:
    """Return the contour that encloses two adjacent contours, which may differ in depth."""
    merged = [(left, right) for (left, _), (_, right) in zip(left_contour, right_contour, strict=False)]
    deeper_contour = max(left_contour, right_contour, key=len)
    return merged + deeper_contour[len(merged) :]
