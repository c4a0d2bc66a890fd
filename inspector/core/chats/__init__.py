"""Chat formats: how to recognise each, and which messages MemPalace finds in it."""
