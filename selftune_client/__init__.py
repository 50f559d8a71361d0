"""The `selftune` command: parse, request, render."""

__version__ = "0.1.0"
