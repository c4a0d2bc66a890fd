"""Slow work for a front end: jobs in other processes, and keeping a trace up to date with them."""
