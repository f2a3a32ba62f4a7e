"""The code that a card names: one of our modules, or a plug-in's."""

import pkgutil
from importlib import import_module
from types import ModuleType
from typing import Literal

from sclerobench.core.errors import UnknownNameError

Package = Literal[
    "benchmarks.tasks", "datasets.adapters", "datasets.simulators", "evaluators", "zoo.backends"
]


def named_module(package: Package, name: str) -> ModuleType:
    """Import `sclerobench.<package>.<name>`, or the entry point `name` in the group so called."""
    parent = import_module(f"sclerobench.{package}")
    ours = {
        each.name.replace("_", "-"): each.name for each in pkgutil.iter_modules(parent.__path__)
    }
    if module_name := ours.get(name.replace("_", "-")):
        return import_module(f"{parent.__name__}.{module_name}")

    from importlib.metadata import entry_points

    plug_ins = entry_points(group=parent.__name__)
    if name not in plug_ins.names:
        raise UnknownNameError(f"module of {package}", name, [*ours, *plug_ins.names])
    module: ModuleType = plug_ins[name].load()
    return module
