"""The inspector's screen, the review's, and the dialogs that they open."""
