"""One pass of a pipeline over some bytes, and ways to follow a character through it."""
