"""Turns results, findings and verdicts into text, HTML, Markdown, CSV, JSON and JUnit."""
