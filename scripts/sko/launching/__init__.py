"""Starts the benchmark commands that users give, and reads what they wrote."""
