"""A chat as the people in it saw it, whatever MemPalace makes of it."""
