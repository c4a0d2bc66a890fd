"""Phrases that the core's messages and the views share."""

from collections.abc import Sequence


def some_of(names: Sequence[str], most: int = 3) -> str:
    """List the first few names in words, and count the rest."""
    return ", ".join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
