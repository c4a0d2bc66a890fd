"""Textual's widgets, each filled from a session or a review. None of them owns any state."""
