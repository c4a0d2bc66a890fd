"""One open inspector: the user's choices, the commands that change them, and the work that follows."""
