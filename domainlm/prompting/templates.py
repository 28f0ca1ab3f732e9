"""Sandboxed Jinja templates. Values are put in once and never read as templates, so users' braces stay text."""

from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any

import jinja2
from jinja2.meta import find_undeclared_variables
from jinja2.sandbox import ImmutableSandboxedEnvironment
from pydantic import AfterValidator

from domainlm.errors import InputError, first_line

_ENVIRONMENT = ImmutableSandboxedEnvironment(undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True)
# A strategy may come from anyone, and with range(), * or ** a few characters could fill the memory.
_ENVIRONMENT.globals.clear()
_compile = cache(_ENVIRONMENT.from_string)


def _check(template: str) -> str:
    try:
        if any(_ENVIRONMENT.parse(template).find_all((jinja2.nodes.Mul, jinja2.nodes.Pow))):
            raise ValueError("may not use * or **")
        _compile(template)
    except jinja2.TemplateSyntaxError as error:
        raise ValueError(f"is not a valid template, in its line {error.lineno}: {first_line(error)}") from None
    return template


Template = Annotated[str, AfterValidator(_check)]


def variables_of(template: str) -> set[str]:
    return find_undeclared_variables(_ENVIRONMENT.parse(template))


def fill(template: str, values: Mapping[str, Any]) -> str:
    try:
        return _compile(template).render(values).strip()
    except (jinja2.TemplateError, ArithmeticError, TypeError, ValueError) as error:
        raise InputError(f"a template cannot be filled in: {first_line(error)}") from None
