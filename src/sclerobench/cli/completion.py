"""What the Tab key offers. Where no name fits, the shell goes on to offer files."""

import typer


def benchmarks(incomplete: str) -> list[str]:
    from sclerobench.catalog.cards import BenchmarkCard
    from sclerobench.catalog.lookup import card_names

    return [name for name in card_names(BenchmarkCard) if name.startswith(incomplete)]


def datasets(incomplete: str) -> list[str]:
    from sclerobench.catalog.cards import DatasetCard
    from sclerobench.catalog.lookup import card_names

    return [name for name in card_names(DatasetCard) if name.startswith(incomplete)]


def models(ctx: typer.Context, incomplete: str) -> list[str]:
    """Of the benchmark on the line so far, which is left unparsed while an option lacks a value."""
    from sclerobench.catalog.cards import ModelCard
    from sclerobench.catalog.lookup import card_names

    named = set(benchmarks("")) & {ctx.params.get("benchmark"), *ctx.args}
    names = (name for benchmark in named for name in card_names(ModelCard, benchmark))
    return [name for name in names if name.startswith(incomplete)]
