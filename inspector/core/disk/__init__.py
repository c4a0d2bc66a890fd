"""Reading and writing files and databases safely. Nothing here knows what they hold."""
