"""Running the user's own MemPalace, of whatever version, in a process of its own."""
