"""The `conversations` chain, which together predicts `mempalace.normalize.normalize()`."""
