"""Results as terminal tables, Markdown, HTML, plots and JUnit."""
