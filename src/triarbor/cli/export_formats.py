"""The formats of `triarbor export`. To add one, add an entry to `EXPORT_FORMATS`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pkgutil import resolve_name


@dataclass(frozen=True)
class ExportFormat:
    """How to export a model in one format. The exporter is named, not imported, so that `--help` starts quickly."""

    exporter_path: str  # "module:function", relative to `triarbor.export`
    keywords: tuple[str, ...] = ()  # the exporter's keyword arguments that flags may set
    fixed_arguments: dict[str, str] = field(default_factory=dict)  # keyword arguments that are always passed
    is_binary: bool = False  # binary output is never written to a terminal
    extension: str | None = None  # a file extension that selects the format, in addition to the format's name

    def load_exporter(self) -> Callable[..., str | bytes]:
        """Import the exporter, which takes a model and `keywords`, and returns the file's content."""
        return partial(resolve_name(f"triarbor.export.{self.exporter_path}"), **self.fixed_arguments)


EXPORT_FORMATS = {
    "svg": ExportFormat("visualization.svg:export_svg", keywords=("max_depth",)),
    "png": ExportFormat(
        "visualization.plot:export_image",
        keywords=("max_depth",),
        fixed_arguments={"image_format": "png"},
        is_binary=True,
    ),
    "pdf": ExportFormat(
        "visualization.plot:export_image",
        keywords=("max_depth",),
        fixed_arguments={"image_format": "pdf"},
        is_binary=True,
    ),
    "dot": ExportFormat("visualization.dot:export_dot", keywords=("max_depth",)),
    "html": ExportFormat("report.html:export_html", keywords=("include_model",)),
    "sql": ExportFormat("codegen.sql.query:export_sql", keywords=("table", "dialect", "keep")),
    "python": ExportFormat("codegen.python:export_python", extension="py"),
    "onnx": ExportFormat("codegen.onnx:export_onnx", is_binary=True),
}
