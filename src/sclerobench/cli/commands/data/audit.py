from typer import Exit

from sclerobench.cli.data_options import Labels, RulesOf, chosen
from sclerobench.cli.options import Data, Format, Images, Json, Metadata, Specimen
from sclerobench.cli.status import Status


def command(
    labels: Labels = None,
    data: Data = None,
    images: Images = None,
    format: Format = None,
    metadata: Metadata = None,
    specimen: Specimen = None,
    benchmark: RulesOf = None,
    as_json: Json = False,
) -> None:
    """Look for leaks between splits, and for faults in images and labels.

    Exits with 1 on a leak or a fault, and with 0 if there are only warnings.

    Example: bench data audit labels/ --metadata fish.csv --specimen fish
    """
    import msgspec

    from sclerobench.benchmarks.curation import audit
    from sclerobench.reports.curation import audit_blocks
    from sclerobench.reports.document import to_text

    report = audit(
        chosen(labels, data),
        benchmark=benchmark,
        images=images,
        format=format,
        metadata=metadata,
        specimen=specimen,
    )
    document = {"passed": report.passed, **msgspec.to_builtins(report)}
    print(msgspec.json.encode(document).decode() if as_json else to_text(audit_blocks(report)))
    raise Exit(Status.DONE if report.passed else Status.FAILED)
