"""Rendering of the Jinja templates in the `templates` directory."""

from typing import Any

import jinja2


def render_template(template: str, **values: Any) -> str:
    """Render the template file named `template`, with `values` as its variables.

    Only HTML templates escape `values`. For a Python template, the caller must pass each value's `repr`.
    """
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("triarbor.export"),
        autoescape=jinja2.select_autoescape(["html.jinja"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    return environment.get_template(template).render(values)
