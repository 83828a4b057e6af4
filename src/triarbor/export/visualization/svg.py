"""Export of a tree as SVG."""

from html import escape
from typing import Any

from triarbor.export.visualization.colors import BACKGROUND_COLOR, EDGE_COLOR
from triarbor.export.visualization.drawing import draw_tree
from triarbor.export.visualization.shapes import Box, Curve, Label, Shape
from triarbor.formatting.values import escape_text
from triarbor.inspection.model_access import DisplayNames, get_tree_model, rename_model

_FONT_FAMILY = "Helvetica, Arial, 'PingFang SC', 'Microsoft YaHei', 'Noto Sans CJK SC', sans-serif"


def export_svg(
    model: Any,
    *,
    feature_names: DisplayNames | None = None,
    class_names: DisplayNames | None = None,
    max_depth: int | None = None,
) -> str:
    """Return a tree as an SVG image.

    Parameters
    ----------
    model : fitted estimator
        A single tree. For an ensemble, pass one of its `estimators_`.
    feature_names : list or dict, default=None
        Names to display: a list in the model's feature order, or a dict keyed by the model's feature names.
    class_names : list or dict, default=None
        Names to display: a list in the order of `classes_`, or a dict keyed by class label.
    max_depth : int, default=None
        Nodes below this depth are omitted. If None, a large tree is truncated to a readable size.

    Returns
    -------
    svg : str
        The SVG document.

    Examples
    --------
    >>> from triarbor import CARTClassifier, export_svg
    >>> model = CARTClassifier(pruning="none").fit([[1], [2], [3], [4]], ["no", "no", "yes", "yes"])
    >>> svg = export_svg(model, feature_names=["age"])
    >>> svg.startswith("<svg") and "age?" in svg
    True
    """
    tree_model = rename_model(get_tree_model(model), feature_names, class_names)
    drawing = draw_tree(tree_model, max_depth)
    width = round(drawing.width)
    height = round(drawing.height)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
        f'role="img" font-family="{_FONT_FAMILY}">',
        f"<title>Decision tree for {escape(escape_text(tree_model.target_name))}</title>",
        _render_box(Box(0, 0, width, height, BACKGROUND_COLOR)),
        *map(_render_shape, drawing.shapes),
        "</svg>",
    ]
    return "\n".join(lines) + "\n"


def _render_shape(shape: Shape) -> str:
    if isinstance(shape, Curve):
        return _render_curve(shape)
    if isinstance(shape, Label):
        return _render_label(shape)
    return _render_box(shape)


def _render_curve(curve: Curve) -> str:
    coordinates = [f"{x:.1f},{y:.1f}" for x, y in curve.points]
    path = "M{} L{} C{} {} {} L{}".format(*coordinates)
    return f'<path d="{path}" fill="none" stroke="{EDGE_COLOR}" stroke-width="{curve.line_width:.1f}"/>'


def _render_label(label: Label) -> str:
    attributes = f'x="{label.x:.1f}" y="{label.y:.1f}" font-size="{label.font_size}" fill="{label.color}"'
    if label.is_centered:
        attributes += ' text-anchor="middle"'
    if label.is_bold:
        attributes += ' font-weight="bold"'
    return f"<text {attributes}>{escape(label.text)}</text>"


def _render_box(box: Box) -> str:
    attributes = (
        f'x="{box.x:.1f}" y="{box.y:.1f}" width="{box.width:.1f}" height="{box.height:.1f}" fill="{box.fill_color}"'
    )
    if box.border_color:
        attributes += f' rx="{box.corner_radius}" stroke="{box.border_color}"'
    if box.is_dashed:
        attributes += ' stroke-dasharray="3 2"'
    if box.tooltip:
        return f"<rect {attributes}><title>{escape(box.tooltip)}</title></rect>"
    return f"<rect {attributes}/>"
