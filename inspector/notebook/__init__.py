"""The live widget for notebooks."""
