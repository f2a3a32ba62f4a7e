"""Finding cards by name: ours, those in SCLEROBENCH_CARDS, and those of installed plug-ins."""

import pkgutil
from collections.abc import Sequence
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TypeVar

import msgspec
import yaml

from sclerobench.catalog.cards import BenchmarkCard, Card, DatasetCard, EvaluatorCard, ModelCard
from sclerobench.core.errors import InputError, UnknownNameError
from sclerobench.core.files import existing, read_bytes
from sclerobench.core.settings import current_settings, shipped_folder

AnyCard = TypeVar("AnyCard", bound=Card)

_FOLDERS: dict[type[Card], str] = {
    BenchmarkCard: "benchmarks",
    DatasetCard: "datasets",
    EvaluatorCard: "evaluators",
    ModelCard: "zoo",
}
_MAX_CARD_BYTES = 2**22
_MAX_DEPTH = 50


def benchmark_card(name: str) -> BenchmarkCard:
    return _named(BenchmarkCard, "benchmark", name)


def dataset_card(name: str) -> DatasetCard:
    return _named(DatasetCard, "data set", name)


def evaluator_card(name: str) -> EvaluatorCard:
    return _named(EvaluatorCard, "evaluator", name)


def model_card(benchmark: str, name: str) -> ModelCard:
    return _named(ModelCard, f"{benchmark} model", name, benchmark)


def card_names(kind: type[Card], benchmark: str = "") -> list[str]:
    """The names of one kind of card. Models are listed for one benchmark."""
    return sorted(_paths(kind, benchmark))


def all_cards(kind: type[AnyCard], benchmark: str = "") -> list[AnyCard]:
    return [read_card(kind, path) for _, path in sorted(_paths(kind, benchmark).items())]


def card_folder(card: Card) -> Path:
    """The folder that the card's relative paths start from."""
    benchmark = card.benchmark if isinstance(card, ModelCard) else ""
    return _paths(type(card), benchmark)[card.name].parent


def read_card(kind: type[AnyCard], path: Path) -> AnyCard:
    try:
        card = msgspec.convert(_parsed(read_bytes(path, _MAX_CARD_BYTES)), kind)
    except (yaml.YAMLError, msgspec.ValidationError) as error:
        raise InputError(f"{path}: not a valid card: {' '.join(str(error).split())}") from error
    if card.name != path.stem:
        raise InputError(f"{path}: the card's name, '{card.name}', must be its file's name.")
    if isinstance(card, ModelCard) and card.benchmark != path.parent.name:
        raise InputError(f"{path}: this card belongs in zoo/{card.benchmark}.")
    return card


@cache
def _parsed(content: bytes) -> object:
    # libyaml's safe loader is ten times as fast on a card's thousands of checksums, but deep
    # nesting overflows its stack. Counting the events finds that without building anything.
    depth = 0
    for event in yaml.parse(content, yaml.CSafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > _MAX_DEPTH:
            raise yaml.YAMLError(f"it is nested more than {_MAX_DEPTH} deep")
    return yaml.load(content, yaml.CSafeLoader)


def _named(kind: type[AnyCard], noun: str, name: str, benchmark: str = "") -> AnyCard:
    paths = _paths(kind, benchmark)
    if name not in paths:
        raise UnknownNameError(noun, name, paths)
    return read_card(kind, paths[name])


def _paths(kind: type[Card], benchmark: str) -> dict[str, Path]:
    own = map(existing, current_settings().cards)
    paths: dict[str, Path] = {}
    for root in dict.fromkeys(each.resolve() for each in [shipped_folder(""), *_plug_ins(), *own]):
        for path in sorted((root / _FOLDERS[kind] / benchmark).glob("[!.]*.yaml")):
            # A published name must keep its meaning, so no card may shadow another.
            if paths.setdefault(path.stem, path) != path:
                raise InputError(f"{path}: the name is taken by {paths[path.stem]}. Rename it.")
    return paths


@cache
def _plug_ins() -> list[Path]:
    """The folders of the packages named by 'sclerobench.cards' entry points."""
    from importlib.metadata import entry_points

    return [Path(point.load().__path__[0]) for point in entry_points(group="sclerobench.cards")]


def named_module(group: str, name: str, packages: Sequence[str] = ()) -> ModuleType:
    """Import `name` from one of our `packages` (by default `group`), or else from a plug-in."""
    parents = [import_module(f"sclerobench.{each}") for each in packages or [group]]
    ours = {
        each.name.replace("_", "-"): f"{parent.__name__}.{each.name}"
        for parent in parents
        for each in pkgutil.iter_modules(parent.__path__)
    }
    if module_name := ours.get(name.replace("_", "-")):
        return import_module(module_name)

    from importlib.metadata import entry_points

    plug_ins = entry_points(group=f"sclerobench.{group}")
    if name not in plug_ins.names:
        raise UnknownNameError(f"module of {group}", name, [*ours, *plug_ins.names])
    module: ModuleType = plug_ins[name].load()
    return module
