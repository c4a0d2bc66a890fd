"""Two stages of a trace as rows of cells, with folds, a cursor and colours by name."""
