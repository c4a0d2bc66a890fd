"""Many sources at once, for the TUI: what to review, the ranked list, and searching them all."""
