"""Files, databases and processes. Nothing here knows about MemPalace."""
