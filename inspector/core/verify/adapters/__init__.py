"""Running a real source adapter as `mempalace mine --source` would."""
