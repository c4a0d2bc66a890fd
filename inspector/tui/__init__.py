"""The terminal front end: widgets that draw a session, and actions that change it."""
