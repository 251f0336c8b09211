"""Turns files into launches. Each format is a row of the table in formats.py."""
