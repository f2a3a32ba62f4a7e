"""Intervals, paired comparison, verdicts, strata and agreement."""
