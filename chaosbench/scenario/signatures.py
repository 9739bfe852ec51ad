"""Reads the signatures of users' functions, whose annotations may name what only a type checker imports."""

import inspect
from annotationlib import Format, ForwardRef
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any


def signature_of(function: Callable[..., Any]) -> inspect.Signature:
    """The signature with its annotations as text, none of them evaluated."""
    return inspect.signature(function, annotation_format=Format.STRING)


@cache
def parameters_of(function: Callable[..., Any]) -> tuple[str, ...]:
    return tuple(signature_of(function).parameters)


def typed_signature_of(function: Callable[..., Any]) -> inspect.Signature:
    """The signature with each annotation as its type. One that has no value at run time stays text."""
    written = signature_of(function)
    try:
        evaluated = inspect.signature(function, annotation_format=Format.FORWARDREF)
    except Exception:  # an annotation is any expression, and may raise anything
        evaluated = written
    inner = inspect.unwrap(getattr(function, "func", function))
    names = getattr(inner, "__globals__", None) or vars(inspect.getmodule(inner) or inspect)

    def typed(value: Any, text: Any) -> Any:
        if isinstance(value, str):
            with suppress(Exception):
                return ForwardRef(value).evaluate(globals=names)
        return text if "ForwardRef(" in repr(value) else value

    return written.replace(
        parameters=[
            parameter.replace(annotation=typed(evaluated.parameters[name].annotation, parameter.annotation))
            for name, parameter in written.parameters.items()
        ],
        return_annotation=typed(evaluated.return_annotation, written.return_annotation),
    )
