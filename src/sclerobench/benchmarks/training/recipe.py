"""What settles a training, and where its weights are cached."""

from dataclasses import dataclass
from pathlib import Path

from sclerobench.catalog.cards import BenchmarkCard, ModelCard
from sclerobench.catalog.lookup import card_folder
from sclerobench.core.errors import InputError, UnknownNameError
from sclerobench.core.files import hash_bytes
from sclerobench.zoo.checkpoints import read_info
from sclerobench.zoo.resolve import cached_weights


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """Everything that settles a training, apart from its data."""

    benchmark: BenchmarkCard
    card: ModelCard
    schedule: str
    seed: int
    init: Path | None = None
    """A checkpoint to start from."""

    @classmethod
    def of(
        cls,
        benchmark: BenchmarkCard,
        card: ModelCard,
        schedule: str | None,
        seed: int | None,
        init: Path | None = None,
    ) -> "Recipe":
        if not card.schedules:
            raise InputError(f"{card.name} does not train. Use it as it is, with `bench run`.")
        schedule = schedule or ("finetune" if init and "finetune" in card.schedules else "quick")
        if schedule not in card.schedules:
            raise UnknownNameError(f"schedule of {card.name}", schedule, card.schedules)
        return cls(benchmark=benchmark, card=card, schedule=schedule, seed=seed or 0, init=init)

    def cached(self, data_key: str = "") -> Path:
        """Its place in the cache. With no key, the data is the benchmark's own simulator's."""
        path = cached_weights(self.card, self.schedule, self.seed)
        if not (data_key or self.init):
            return path
        key = hash_bytes(data_key, read_info(self.init).weights_hash or "" if self.init else "")
        return path.with_stem(f"{path.stem}-{key}")


def shipped_weights(card: ModelCard) -> Path | None:
    return card_folder(card) / card.weights if card.weights else None
