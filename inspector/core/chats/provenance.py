"""What MemPalace knows of a source beyond its bytes."""

from typing import Literal

Provenance = Literal["json", "other", "bundle"]
"""A name that ends in .json or .jsonl, another name, or a bundle that the source is one conversation of."""
