"""Checking an adapter's output against its declaration, and explaining a mismatch."""
