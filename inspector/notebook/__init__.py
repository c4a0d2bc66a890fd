"""HTML for notebooks and reports, and the live widget."""
