"""A gate's verdict as JUnit XML, one test case for each gated metric."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from sclerobench.benchmarks.comparing import Comparison
from sclerobench.reports.comparisons import comparison_blocks
from sclerobench.reports.conclusions import check_sentence
from sclerobench.reports.document import printable, to_text

SUITE = "sclerobench gate"


def junit_xml(comparison: Comparison) -> str:
    """INCONCLUSIVE is a failure too, of its own type: CI systems show a skipped test as green."""
    checks, result = comparison.verdict.checks, comparison.second.result
    counts = {
        "tests": str(len(checks)),
        "failures": str(sum(check.outcome != "PASS" for check in checks)),
        "errors": "0",
    }
    root = Element("testsuites", {"name": SUITE} | counts)
    suite = SubElement(root, "testsuite", {"name": printable(result.dataset)} | counts)
    for check in checks:
        name = f"{check.metric} within {check.margin:g} of the baseline"
        case = SubElement(suite, "testcase", classname=printable(result.model), name=name)
        if check.outcome != "PASS":
            message = printable(check_sentence(comparison, check))
            SubElement(case, "failure", type=check.outcome, message=message).text = message
    SubElement(suite, "system-out").text = to_text(comparison_blocks(comparison, gate=True))
    indent(root)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + tostring(root, encoding="unicode") + "\n"
