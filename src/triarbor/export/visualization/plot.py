"""Rendering of a tree with Matplotlib."""

import io
import math
import warnings
from typing import Any

from triarbor.errors import require_extra
from triarbor.export.visualization.colors import EDGE_COLOR
from triarbor.export.visualization.drawing import draw_tree
from triarbor.export.visualization.shapes import Box, Curve, Drawing, Label
from triarbor.inspection.model_access import DisplayNames, get_tree_model, rename_model

with require_extra("plot", "Drawing with Matplotlib"):
    from matplotlib import font_manager
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.patches import FancyBboxPatch, Patch, PathPatch
    from matplotlib.path import Path
    from matplotlib.text import Text

_PIXELS_PER_INCH = 96
_POINTS_PER_INCH = 72
_DEFAULT_FONT_POINTS = 9  # the font size of an unscaled drawing
_BORDER_WIDTH = 1.0  # in drawing pixels
_FULL_FIGURE_RECT = (0, 0, 1, 1)

_MAX_IMAGE_SCALE = 2.0  # image pixels per drawing pixel
_MAX_IMAGE_PIXELS = 50e6
_MAX_IMAGE_SIDE_PIXELS = 60_000

_DEFAULT_FONT = "DejaVu Sans"  # bundled with Matplotlib
_CJK_FONTS = ("Noto Sans CJK", "Noto Sans SC", "Source Han Sans", "PingFang", "Microsoft YaHei", "WenQuanYi", "SimHei")


def plot_tree(
    model: Any,
    *,
    max_depth: int | None = None,
    feature_names: DisplayNames | None = None,
    class_names: DisplayNames | bool | None = None,
    filled: bool = True,
    rounded: bool = True,
    impurity: bool = False,
    fontsize: float | None = None,
    ax: Axes | None = None,
) -> list[Text]:
    """Plot a tree with Matplotlib. The parameter names are those of `sklearn.tree.plot_tree`.

    Parameters
    ----------
    model : fitted estimator
        A single tree. For an ensemble, pass one of its `estimators_`.
    max_depth : int, default=None
        Nodes below this depth are omitted. If None, a large tree is truncated to a readable size.
    feature_names : list or dict, default=None
        Names to display: a list in the model's feature order, or a dict keyed by the model's feature names.
    class_names : list, dict or bool, default=None
        Names to display: a list in the order of `classes_`, or a dict keyed by class label. A bool is ignored.
    filled : bool, default=True
        Whether to color each leaf by its prediction.
    rounded : bool, default=True
        Whether to round the corners of the boxes.
    impurity : bool, default=False
        Whether to show each node's impurity.
    fontsize : float, default=None
        Font size in points, which determines the size of a new figure. None means 9. It is ignored if `ax` is given
        or a figure is open, because the tree is then scaled to fit.
    ax : matplotlib.axes.Axes, default=None
        The axes to clear and draw on. If None, the current axes are used, or a new figure if none is open.

    Returns
    -------
    texts : list of matplotlib.text.Text
        The text artists of the legend, the nodes and the edges.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from triarbor import CARTClassifier, plot_tree
    >>> model = CARTClassifier(pruning="none").fit([[1], [2], [3], [4]], ["no", "no", "yes", "yes"])
    >>> texts = plot_tree(model, feature_names=["age"], ax=Figure().add_subplot())
    >>> "age?" in [text.get_text() for text in texts]
    True
    """
    tree_model = rename_model(get_tree_model(model), feature_names, class_names)
    drawing = draw_tree(tree_model, max_depth, filled=filled, rounded=rounded, impurity=impurity)
    if ax is None:
        from matplotlib import pyplot

        if pyplot.get_fignums():
            ax = pyplot.gca()
        else:
            scale = (fontsize or _DEFAULT_FONT_POINTS) / _DEFAULT_FONT_POINTS
            figure = pyplot.figure(figsize=_compute_figure_size(drawing, scale))
            ax = figure.add_axes(_FULL_FIGURE_RECT)
    return _render_drawing(drawing, ax)


def export_image(model: Any, image_format: str, max_depth: int | None = None) -> bytes:
    """Return the contents of an image file of the tree. `image_format` is "png" or "pdf"."""
    drawing = draw_tree(get_tree_model(model), max_depth)
    figure = Figure(_compute_figure_size(drawing, scale=1.0))
    _render_drawing(drawing, figure.add_axes(_FULL_FIGURE_RECT))
    scale = min(
        _MAX_IMAGE_SCALE,
        math.sqrt(_MAX_IMAGE_PIXELS / (drawing.width * drawing.height)),
        _MAX_IMAGE_SIDE_PIXELS / max(drawing.width, drawing.height),
    )
    buffer = io.BytesIO()
    figure.savefig(buffer, format=image_format, dpi=_PIXELS_PER_INCH * scale)
    return buffer.getvalue()


def _compute_figure_size(drawing: Drawing, scale: float) -> tuple[float, float]:
    """Return the width and height of `drawing` in inches, multiplied by `scale`."""
    return drawing.width * scale / _PIXELS_PER_INCH, drawing.height * scale / _PIXELS_PER_INCH


class _SizeUpdater(Artist):
    """An invisible artist that scales font sizes and line widths to the current size of its axes.

    Matplotlib stores them in points, so they would not follow a resize. This artist is drawn before all others.
    """

    def __init__(self, pixel_size_by_artist: dict[Text | Patch, float]) -> None:
        super().__init__()
        self._pixel_size_by_artist = pixel_size_by_artist
        self.set(zorder=-1, in_layout=False)

    def update_sizes(self) -> None:
        """Convert each artist's font size or line width from drawing pixels to points."""
        assert self.axes
        (left, _), (right, _) = self.axes.transData.transform([(0, 0), (1, 0)])
        points_per_pixel = (right - left) * _POINTS_PER_INCH / self.axes.figure.dpi
        for artist, pixel_size in self._pixel_size_by_artist.items():
            if isinstance(artist, Text):
                artist.set_fontsize(pixel_size * points_per_pixel)
            else:
                artist.set_linewidth(pixel_size * points_per_pixel)

    def draw(self, renderer: Any) -> None:
        self.update_sizes()


def _render_drawing(drawing: Drawing, ax: Axes) -> list[Text]:
    """Replace the contents of `ax` with `drawing`, and return the text artists."""
    ax.clear()
    ax.set(xlim=(0, drawing.width), ylim=(drawing.height, 0), aspect="equal")
    ax.set_axis_off()
    all_text = "".join(shape.text for shape in drawing.shapes if isinstance(shape, Label))
    font_names = _select_fonts(all_text)

    pixel_size_by_artist: dict[Text | Patch, float] = {}
    for shape in drawing.shapes:
        if isinstance(shape, Label):
            text = _add_text(ax, shape, font_names)
            pixel_size_by_artist[text] = shape.font_size
        else:
            patch = _make_curve_patch(shape) if isinstance(shape, Curve) else _make_box_patch(shape)
            ax.add_artist(patch)
            pixel_size_by_artist[patch] = shape.line_width if isinstance(shape, Curve) else _BORDER_WIDTH

    size_updater = _SizeUpdater(pixel_size_by_artist)
    ax.add_artist(size_updater)
    ax.apply_aspect()
    size_updater.update_sizes()
    return list(ax.texts)


def _add_text(ax: Axes, label: Label, font_names: list[str]) -> Text:
    return ax.text(
        label.x,
        label.y,
        label.text,
        color=label.color,
        family=font_names,
        weight="bold" if label.is_bold else "normal",
        horizontalalignment="center" if label.is_centered else "left",
        parse_math=False,
        usetex=False,
    )


def _make_curve_patch(curve: Curve) -> Patch:
    codes = [Path.MOVETO, Path.LINETO, Path.CURVE4, Path.CURVE4, Path.CURVE4, Path.LINETO]
    return PathPatch(Path(curve.points, codes), fill=False, edgecolor=EDGE_COLOR)


def _make_box_patch(box: Box) -> Patch:
    return FancyBboxPatch(
        (box.x, box.y),
        box.width,
        box.height,
        boxstyle=f"round,pad=0,rounding_size={box.corner_radius}" if box.corner_radius else "square,pad=0",
        facecolor=box.fill_color,
        edgecolor=box.border_color or "none",
        linestyle="--" if box.is_dashed else "-",
    )


def _select_fonts(text: str) -> list[str]:
    """Return the names of installed fonts that together cover `text`. Warn if a character has no glyph in any."""
    path_by_font_name = {
        font.name: font.fname for font in font_manager.fontManager.ttflist if "Last Resort" not in font.name
    }
    uncovered_code_points = set(map(ord, text))
    font_names = []
    for font_name in sorted(path_by_font_name, key=_get_font_sort_key):
        if not uncovered_code_points:
            break
        character_map = font_manager.get_font(path_by_font_name[font_name]).get_charmap()
        covered_code_points = uncovered_code_points & character_map.keys()
        if covered_code_points:
            font_names.append(font_name)
            uncovered_code_points -= covered_code_points
    if uncovered_code_points:
        warnings.warn(
            f"No font that Matplotlib knows has {chr(min(uncovered_code_points))!r}. "
            "Install Noto Sans CJK (fonts-noto-cjk on Debian) and delete Matplotlib's cache directory, "
            "or export SVG, which uses the viewer's fonts.",
            stacklevel=4,  # the caller of plot_tree
        )
    return font_names


def _get_font_sort_key(font_name: str) -> tuple[bool, bool, bool, str]:
    """Order the default font first, then the common CJK fonts, with Simplified Chinese ("SC") variants preferred."""
    return font_name != _DEFAULT_FONT, not font_name.startswith(_CJK_FONTS), "SC" not in font_name, font_name
