"""Giving a command flags that are declared once for several."""

import inspect
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any

Command = Callable[..., None]


def with_flags(command: Command, flags: Mapping[str, Any], handler: Command) -> Command:
    """To typer, `command` with these further options. All the values go to `handler`."""

    @wraps(command)
    def flagged(**given: Any) -> None:
        handler(**given)

    own = inspect.signature(command).parameters.values()
    parameters = [each for each in own if each.kind != each.VAR_KEYWORD] + [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=False if flag.__origin__ is bool else None,
            annotation=flag,
        )
        for name, flag in flags.items()
    ]
    flagged.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    flagged.__annotations__ = {each.name: each.annotation for each in parameters}
    return flagged
