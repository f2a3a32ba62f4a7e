"""From the positions of circuli along a line to the annuli and the age."""
