"""The command line: arguments in, core called, text out."""
