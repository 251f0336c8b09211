"""One module for each command: its description, `add_options` and `run`. cli.py lists them."""
