"""Chat formats: how to recognise each, how MemPalace reads it, and what its people really saw."""
