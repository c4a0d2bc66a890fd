"""The command line. It parses the arguments, calls the core and prints the result."""
