"""Reports from templates. An HTML report needs no other file, and whatever it is given stays text."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from domainlm import assets
from domainlm.progress import size

_templates = Environment(
    loader=PackageLoader(__name__),
    autoescape=select_autoescape(),
    keep_trailing_newline=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters.update(size=size, path=assets.short, number="{:,.0f}".format, change="{:+z.1%}".format)


def render(template: str, **values: Any) -> str:
    return _templates.get_template(template).render(values)
