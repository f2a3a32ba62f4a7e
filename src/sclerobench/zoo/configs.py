"""Finding and fingerprinting configs without running them, so with no mmengine or torch."""

import ast
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sclerobench.catalog.cards import ModelCard
from sclerobench.catalog.lookup import card_folder
from sclerobench.core.errors import InputError, UnknownNameError
from sclerobench.core.files import hash_bytes, read_bytes
from sclerobench.core.settings import shipped_folder

_MAX_CONFIG_BYTES = 2**22


def config_path(card: ModelCard, schedule: str | None = None) -> Path:
    """The config of one schedule, or of the card's first: beside the card, else in `configs/`."""
    if not card.schedules:
        raise InputError(f"{card.name} is not a trained network, so it has no config or weights.")
    schedule = schedule or next(iter(card.schedules))
    if schedule not in card.schedules:
        raise UnknownNameError(f"schedule of {card.name}", schedule, card.schedules)
    relative = card.schedules[schedule]
    for folder in (card_folder(card), shipped_folder("configs")):
        if (folder / relative).is_file():
            return folder / relative
    raise InputError(f"The card of {card.name} names the config {relative}, which is not there.")


def graph_path(network: str) -> Path:
    """A compact network's layers, without its weights."""
    return Path(__file__).with_name("graphs") / f"{network}.onnx"


def fingerprint(card: ModelCard, schedule: str | None = None) -> str:
    """Changes with the card's version, the config and its bases, but not with their comments."""
    return hash_bytes(str(card.version), hash_config(config_path(card, schedule)))


def hash_config(path: Path) -> str:
    return hash_bytes(*(ast.unparse(tree) for tree in _lineage(path)))


def custom_imports(path: Path) -> list[str]:
    """The modules that a config or its bases ask mmengine to import."""
    return [
        node.value
        for tree in _lineage(path)
        for value in _assigned(tree, "custom_imports")
        for node in ast.walk(value)
        if isinstance(node, ast.Constant)
        and isinstance(node.value, str)
        and node.value != "imports"
    ]


def _lineage(path: Path, descendants: tuple[Path, ...] = ()) -> Iterator[ast.Module]:
    """A config, then its bases. Those in a pinned package (`mmdet::`) count by name alone."""
    if path.resolve() in descendants:
        raise InputError(f"{path}: the config inherits from itself.")
    try:
        tree = ast.parse(read_bytes(path, _MAX_CONFIG_BYTES))
        bases: list[Any] = [ast.literal_eval(value) for value in _assigned(tree, "_base_")]
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{path}: not a valid config: {error}") from error
    if ast.get_docstring(tree):
        del tree.body[0]
    yield tree
    for names in bases:
        for name in [names] if isinstance(names, str) else names:
            if "::" not in name:
                yield from _lineage(path.parent / name, (*descendants, path.resolve()))


def _assigned(tree: ast.Module, name: str) -> list[ast.expr]:
    return [
        node.value
        for node in tree.body
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == name
    ]
