"""What `mempalace mine` does around the transforms: the files that it takes, its cuts, and what storage changes."""
