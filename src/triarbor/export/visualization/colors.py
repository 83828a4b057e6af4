"""The colors of tree visualizations, as "#rrggbb" strings."""

BACKGROUND_COLOR = "#ffffff"
TEXT_COLOR = "#1d2329"
SECONDARY_TEXT_COLOR = "#4d5761"
NODE_BORDER_COLOR = "#8e99a4"
EDGE_COLOR = "#c5ccd3"
BAR_BACKGROUND_COLOR = "#e4e8ec"

# All three palettes are designed for color-blind readers.
_OKABE_ITO = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#555555")
_TOL_MUTED = ("#332288", "#88ccee", "#44aa99", "#117733", "#999933", "#ddcc77", "#cc6677", "#882255", "#aa4499")
_TOL_LIGHT = ("#ee8866", "#bbcc33", "#ffaabb")
_CLASS_COLORS = _OKABE_ITO + _TOL_MUTED + _TOL_LIGHT

REGRESSION_COLOR = _CLASS_COLORS[0]


def get_class_color(class_index: int) -> str:
    """Return the color of a class. Colors repeat once the palette is exhausted."""
    return _CLASS_COLORS[class_index % len(_CLASS_COLORS)]


def mix_with_white(color: str, opacity: float) -> str:
    """Return the opaque color that `color` gives over white. `opacity` is between 0 and 1."""
    channels = [round(255 - opacity * (255 - channel)) for channel in bytes.fromhex(color.removeprefix("#"))]
    return "#" + "".join(f"{channel:02x}" for channel in channels)
