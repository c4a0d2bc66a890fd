"""Which transforms run in which order: the catalogue, presets, recipes and the plan of stages."""
