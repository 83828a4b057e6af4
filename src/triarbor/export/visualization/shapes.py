"""The drawing primitives that the SVG and Matplotlib backends render. Coordinates are pixels from the top left."""

from dataclasses import dataclass
from typing import NamedTuple

from triarbor.export.visualization.colors import SECONDARY_TEXT_COLOR
from triarbor.formatting.values import get_display_width

FONT_SIZE = 12
TITLE_FONT_SIZE = 14

_BOLD_WIDTH_FACTOR = 1.12
_EM_WIDTH_BY_DISPLAY_WIDTH = (0, 0.72, 1.0)  # for non-ASCII characters that take 0, 1 or 2 terminal columns

Point = tuple[float, float]


class Box(NamedTuple):
    """A rectangle whose top left corner is at (`x`, `y`)."""

    x: float
    y: float
    width: float
    height: float
    fill_color: str
    border_color: str | None = None  # None for no border
    corner_radius: float = 0
    is_dashed: bool = False
    tooltip: str = ""


class Label(NamedTuple):
    """One line of text."""

    x: float  # the center of the text if `is_centered`, otherwise its left end
    y: float  # the baseline
    text: str
    font_size: float = FONT_SIZE
    color: str = SECONDARY_TEXT_COLOR
    is_bold: bool = False
    is_centered: bool = True


class Curve(NamedTuple):
    """An edge of the tree: a line segment, a cubic Bézier curve, and another line segment."""

    points: tuple[Point, ...]  # the start, the four control points of the Bézier curve, and the end
    line_width: float


Shape = Box | Label | Curve


@dataclass(frozen=True)
class Drawing:
    """The size of a canvas, and its shapes from back to front."""

    width: float
    height: float
    shapes: list[Shape]


def estimate_text_width(text: str, font_size: float = FONT_SIZE, is_bold: bool = False) -> float:
    """Return an upper bound on the pixel width of `text` in common sans-serif fonts. DejaVu Sans is the widest."""
    width = sum(map(_estimate_em_width, text)) * font_size
    return width * _BOLD_WIDTH_FACTOR if is_bold else width


def _estimate_em_width(character: str) -> float:
    if character in " .,:;!|'()[]/-·fijltI":
        return 0.38
    if character in "mwMW@%…":
        return 1.02
    if character in "≤±+<>=&#" or character.isupper():
        return 0.85
    if character.isascii():
        return 0.64
    return _EM_WIDTH_BY_DISPLAY_WIDTH[get_display_width(character)]
