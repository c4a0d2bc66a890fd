"""The user's own code, imported and called only when it is named."""
