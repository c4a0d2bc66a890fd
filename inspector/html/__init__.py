"""HTML that needs no script: reports, summaries, and what a notebook displays."""
