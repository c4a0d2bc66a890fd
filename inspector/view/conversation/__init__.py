"""A chat shown turn by turn, with what is lost marked in place."""
