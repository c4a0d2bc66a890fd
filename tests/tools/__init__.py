"""Programs for maintainers, which `make` runs."""
