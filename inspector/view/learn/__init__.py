"""The lessons, and the explanation of each transform."""
