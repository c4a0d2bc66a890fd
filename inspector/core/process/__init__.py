"""Work in other processes, which can always be stopped, and its progress."""
