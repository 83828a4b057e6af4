"""Conversion of a tree to a `Drawing`, which the SVG and Matplotlib backends only have to render.

All lengths are in pixels. The depth axis runs from the root to the leaves, and the breadth axis is perpendicular to it.
A size along the depth axis is called a length.
"""

from collections.abc import Iterator
from typing import NamedTuple

from triarbor.export.visualization.colors import (
    BACKGROUND_COLOR,
    BAR_BACKGROUND_COLOR,
    EDGE_COLOR,
    NODE_BORDER_COLOR,
    TEXT_COLOR,
)
from triarbor.export.visualization.layout import compute_node_centers
from triarbor.export.visualization.node_views import LegendEntry, NodeView, NodeViewBuilder
from triarbor.export.visualization.shapes import (
    TITLE_FONT_SIZE,
    Box,
    Curve,
    Drawing,
    Label,
    Point,
    Shape,
    estimate_text_width,
)
from triarbor.formatting.values import escape_text, truncate_text
from triarbor.model.tree_model import TreeModel

_MARGIN = 16  # around the drawing
_PADDING = 8  # inside a box
_SPACING = 14  # between adjacent nodes, and between legend entries
_LINE_HEIGHT = 16
_TEXT_ASCENT = 10  # from the top of a line of text to its baseline
_MAX_TOP_DOWN_WIDTH = 1500  # a wider tree is drawn from left to right, so that it scrolls vertically

_MIN_NODE_WIDTH = 76
_NODE_CORNER_RADIUS = 6
_BAR_HEIGHT = 7
_STACK_OFFSET = 3  # of the second box that marks a node with omitted descendants

_CURVE_LENGTH = 38
_MIN_EDGE_WIDTH = 1
_EDGE_WIDTH_RANGE = 11
_EDGE_LABEL_HEIGHT = 20
_EDGE_LABEL_MARGIN = 4  # on each side, along the depth axis
_EDGE_LABEL_CORNER_RADIUS = 10
_EDGE_LABEL_BASELINE_OFFSET = 4  # from the center of the label

_MAX_LEGEND_ENTRIES = 40
_MAX_LEGEND_TITLE_WIDTH = 60  # in terminal columns
_LEGEND_BASELINE_OFFSET = 12.0  # from the margin to the first baseline
_LEGEND_LINE_HEIGHT = 18
_SWATCH_SIZE = 11
_LEGEND_TEXT_OFFSET = 16  # from the left side of a swatch to its text


class _Size(NamedTuple):
    width: float
    height: float


class _TreeLayout:
    """The geometry of the visible nodes, relative to the top left corner of the tree.

    `views` is in preorder, and the `index` parameter of each method is an index into it.
    """

    def __init__(self, views: list[NodeView], parent_indices: list[int]) -> None:
        self._depths = [view.depth for view in views]
        self._parent_indices = parent_indices
        self.node_sizes = [_measure_node(view) for view in views]
        self.edge_label_widths = [_measure_edge_label_width(view) for view in views]
        node_widths = [size.width for size in self.node_sizes]
        node_heights = [size.height for size in self.node_sizes]

        breadths = [max(widths) for widths in zip(node_widths, self.edge_label_widths, strict=True)]
        self._centers = compute_node_centers(parent_indices, breadths, _SPACING)
        self.is_left_to_right = max(self._centers) > _MAX_TOP_DOWN_WIDTH
        if self.is_left_to_right:
            breadths = node_heights
            self._centers = compute_node_centers(parent_indices, breadths, _SPACING / 2)
            self._node_breadths = node_heights
            self._node_lengths = node_widths
            self._edge_label_lengths = self.edge_label_widths
        else:
            self._node_breadths = node_widths
            self._node_lengths = node_heights
            self._edge_label_lengths = [_EDGE_LABEL_HEIGHT] * len(views)

        self._level_starts, self._level_ends = self._compute_level_bounds()
        total_breadth = max(center + breadth / 2 for center, breadth in zip(self._centers, breadths, strict=True))
        self.width, self.height = self._to_point(total_breadth, self._level_ends[-1])

    def locate_node(self, index: int) -> Point:
        """Return the top left corner of a node's box."""
        level_start = self._level_starts[self._depths[index]]
        return self._to_point(self._centers[index] - self._node_breadths[index] / 2, level_start)

    def locate_edge_label(self, index: int) -> Point:
        """Return the center of the label on the edge that leads to a node."""
        label_end = self._level_starts[self._depths[index]] - _EDGE_LABEL_MARGIN
        return self._to_point(self._centers[index], label_end - self._edge_label_lengths[index] / 2)

    def route_edge(self, index: int) -> list[Point]:
        """Return the `Curve.points` of the edge that leads to a node."""
        depth = self._depths[index]
        parent_index = self._parent_indices[index]
        parent_center = self._centers[parent_index]
        child_center = self._centers[index]
        parent_end = self._level_starts[depth - 1] + self._node_lengths[parent_index]
        curve_start = self._level_ends[depth - 1]  # past every box of the parent's level, so the curve crosses none
        return [
            self._to_point(parent_center, parent_end),
            self._to_point(parent_center, curve_start),
            self._to_point(parent_center, curve_start + _CURVE_LENGTH * 0.6),
            self._to_point(child_center, curve_start + _CURVE_LENGTH * 0.4),
            self._to_point(child_center, curve_start + _CURVE_LENGTH),
            self._to_point(child_center, self._level_starts[depth]),
        ]

    def _compute_level_bounds(self) -> tuple[list[float], list[float]]:
        """Return, for each depth, where its boxes start on the depth axis and where the longest one ends."""
        n_levels = max(self._depths) + 1
        max_node_lengths = [0.0] * n_levels
        max_label_lengths = [0.0] * n_levels
        for index, depth in enumerate(self._depths):
            max_node_lengths[depth] = max(max_node_lengths[depth], self._node_lengths[index])
            max_label_lengths[depth] = max(max_label_lengths[depth], self._edge_label_lengths[index])

        starts = [0.0]
        ends = [max_node_lengths[0]]
        for depth in range(1, n_levels):
            start = ends[-1] + _CURVE_LENGTH + max_label_lengths[depth] + 2 * _EDGE_LABEL_MARGIN
            starts.append(start)
            ends.append(start + max_node_lengths[depth])
        return starts, ends

    def _to_point(self, breadth_position: float, depth_position: float) -> Point:
        if self.is_left_to_right:
            return depth_position, breadth_position
        return breadth_position, depth_position


def draw_tree(
    model: TreeModel, max_depth: int | None, *, filled: bool = True, rounded: bool = True, impurity: bool = False
) -> Drawing:
    """Return the drawing of `model`: a legend, and the tree below it. The options are those of `plot_tree`."""
    builder = NodeViewBuilder(model, show_impurity=impurity)
    views = list(builder.iter_views(max_depth))
    index_by_node_id = {view.node_id: index for index, view in enumerate(views)}
    parent_indices = [index_by_node_id.get(int(model.tree.parent[view.node_id]), -1) for view in views]
    layout = _TreeLayout(views, parent_indices)

    legend = _draw_legend(builder, min_width=layout.width)
    tree_left = _MARGIN if layout.is_left_to_right else (legend.width - layout.width) / 2
    tree_top = legend.height

    def translate_point(point: Point) -> Point:
        x, y = point
        return tree_left + x, tree_top + y

    edges: list[Shape] = []
    foreground: list[Shape] = []
    for index, view in enumerate(views):
        corner = translate_point(layout.locate_node(index))
        foreground += _draw_node(view, corner, layout.node_sizes[index], filled, rounded)
        if view.depth > 0:
            points = tuple(map(translate_point, layout.route_edge(index)))
            edges.append(Curve(points, line_width=_MIN_EDGE_WIDTH + _EDGE_WIDTH_RANGE * view.weight_fraction))
            label_center = translate_point(layout.locate_edge_label(index))
            foreground += _draw_edge_label(view, label_center, layout.edge_label_widths[index], rounded)

    height = tree_top + (layout.height + _MARGIN)
    return Drawing(legend.width, height, edges + legend.shapes + foreground)


def _get_body_lines(view: NodeView) -> list[str]:
    return [*view.lines, view.truncation_note] if view.truncation_note else view.lines


def _measure_node(view: NodeView) -> _Size:
    lines = _get_body_lines(view)
    title_width = estimate_text_width(view.title, TITLE_FONT_SIZE, is_bold=True)
    text_width = max(title_width, *map(estimate_text_width, lines))
    text_height = _LINE_HEIGHT * (1 + len(lines))
    return _Size(
        width=max(text_width + 2 * _PADDING, _MIN_NODE_WIDTH),
        height=text_height + _BAR_HEIGHT + 2 * _PADDING,
    )


def _measure_edge_label_width(view: NodeView) -> float:
    return estimate_text_width(view.edge_label) + 2 * _PADDING if view.depth > 0 else 0.0


def _draw_node(view: NodeView, corner: Point, size: _Size, filled: bool, rounded: bool) -> Iterator[Shape]:
    """Yield a node's box, text and bar. `corner` is the top left corner of the box."""
    x, y = corner
    width, height = size
    radius = _NODE_CORNER_RADIUS if rounded else 0
    if view.truncation_note:
        yield Box(x + _STACK_OFFSET, y + _STACK_OFFSET, width, height, BACKGROUND_COLOR, NODE_BORDER_COLOR, radius)
    fill_color = view.fill_color if filled and view.fill_color else BACKGROUND_COLOR
    yield Box(x, y, width, height, fill_color, NODE_BORDER_COLOR, radius, tooltip=view.tooltip)

    center_x = x + width / 2
    title_baseline = y + _PADDING + _TEXT_ASCENT
    yield Label(center_x, title_baseline, view.title, TITLE_FONT_SIZE, TEXT_COLOR, is_bold=True)
    for line_number, text in enumerate(_get_body_lines(view), start=1):
        yield Label(center_x, title_baseline + line_number * _LINE_HEIGHT, text)

    bar_left = x + _PADDING
    bar_top = y + height - _PADDING - _BAR_HEIGHT + 1
    bar_width = width - 2 * _PADDING
    yield Box(bar_left, bar_top, bar_width, _BAR_HEIGHT, BAR_BACKGROUND_COLOR)
    for start, stop, color in view.bar_segments:
        yield Box(bar_left + start * bar_width, bar_top, (stop - start) * bar_width, _BAR_HEIGHT, color)


def _draw_edge_label(view: NodeView, center: Point, width: float, rounded: bool) -> Iterator[Shape]:
    """Yield the box and text of an edge label. The default branch has a dashed border."""
    center_x, center_y = center
    yield Box(
        x=center_x - width / 2,
        y=center_y - _EDGE_LABEL_HEIGHT / 2,
        width=width,
        height=_EDGE_LABEL_HEIGHT,
        fill_color=BACKGROUND_COLOR,
        border_color=TEXT_COLOR if view.is_default_branch else EDGE_COLOR,
        corner_radius=_EDGE_LABEL_CORNER_RADIUS if rounded else 0,
        is_dashed=view.is_default_branch,
        tooltip=view.tooltip,
    )
    yield Label(center_x, center_y + _EDGE_LABEL_BASELINE_OFFSET, view.edge_label, color=TEXT_COLOR)


def _draw_legend(builder: NodeViewBuilder, min_width: float) -> Drawing:
    """Draw the target name, the color legend and the missing value note, at least `min_width` wide plus margins."""
    title = truncate_text(escape_text(builder.model.target_name), _MAX_LEGEND_TITLE_WIDTH)
    note = builder.format_missing_value_note()
    entries = builder.build_legend()
    n_omitted = len(entries) - _MAX_LEGEND_ENTRIES
    if n_omitted > 0:
        entries[_MAX_LEGEND_ENTRIES:] = [LegendEntry(BAR_BACKGROUND_COLOR, f"and {n_omitted:,} more")]

    x = _MARGIN + estimate_text_width(title, TITLE_FONT_SIZE, is_bold=True) + _SPACING
    baseline = _MARGIN + _LEGEND_BASELINE_OFFSET
    max_text_width = max(estimate_text_width(entry.text) for entry in entries)
    right_bound = _MARGIN + max(min_width, estimate_text_width(note), x + max_text_width)

    shapes: list[Shape] = [
        Label(_MARGIN, baseline, title, TITLE_FONT_SIZE, TEXT_COLOR, is_bold=True, is_centered=False)
    ]
    for entry in entries:
        text_width = estimate_text_width(entry.text)
        if x + _LEGEND_TEXT_OFFSET + text_width > right_bound:
            x = _MARGIN
            baseline += _LEGEND_LINE_HEIGHT
        shapes.append(Box(x, baseline - _TEXT_ASCENT, _SWATCH_SIZE, _SWATCH_SIZE, entry.color))
        shapes.append(Label(x + _LEGEND_TEXT_OFFSET, baseline, entry.text, color=TEXT_COLOR, is_centered=False))
        x += _LEGEND_TEXT_OFFSET + text_width + _SPACING
    if note:
        baseline += _LEGEND_LINE_HEIGHT
        shapes.append(Label(_MARGIN, baseline, note, is_centered=False))
    return Drawing(right_bound + _MARGIN, baseline + _MARGIN, shapes)
