"""Reading a palace straight from its SQLite file, without changing it."""
