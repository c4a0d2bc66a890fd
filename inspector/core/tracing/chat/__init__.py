"""Tracing a chat in blocks of records."""
