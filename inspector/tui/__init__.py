"""The terminal front end: widgets that draw a session, and screens whose keys change it."""
