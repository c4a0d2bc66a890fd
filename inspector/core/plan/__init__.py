"""The commands that mend what a scan or an audit found. They are only ever printed, never run."""
