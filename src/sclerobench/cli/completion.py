"""What the Tab key offers. Typer keeps the names that fit, and with none the shell offers files."""

import typer


def benchmarks() -> list[str]:
    from sclerobench.catalog.cards import BenchmarkCard
    from sclerobench.catalog.lookup import card_names

    return card_names(BenchmarkCard)


def datasets() -> list[str]:
    from sclerobench.catalog.cards import DatasetCard
    from sclerobench.catalog.lookup import card_names

    return card_names(DatasetCard)


def models(ctx: typer.Context) -> list[str]:
    """Of the benchmark on the line so far, which is left unparsed while an option lacks a value."""
    from sclerobench.catalog.cards import ModelCard
    from sclerobench.catalog.lookup import card_names

    named = set(benchmarks()) & {ctx.params.get("benchmark"), *ctx.args}
    return [name for benchmark in named for name in card_names(ModelCard, benchmark)]
