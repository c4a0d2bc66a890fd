"""Results in words, and text made safe to show."""
