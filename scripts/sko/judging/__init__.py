"""Draws conclusions from results, as data: comparisons, findings and verdicts."""
