"""The authors' site, Q2plus and Q9abs, and the fish's length, which improves on them."""

variables = ["site", "growth", "early_growth", "length"]
