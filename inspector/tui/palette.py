"""The colours of the view's named styles."""

from functools import cache
from typing import Any

from rich.style import Style
from rich.text import Text
from textual.app import App

from inspector.view.wording import Said

# Dark, light, and without colour.
_STYLES = {
    "dim": ("#8b949e", "#656d76", "dim"),
    "good": ("#56d364", "#116329", ""),
    "note": ("#79c0ff", "#0550ae", ""),
    "warning": ("#e3b341", "#8a5700", "bold"),
    "error": ("#ff7b72", "#b3202c", "bold"),
    "strong": ("bold", "bold", "bold"),
    "key": ("bold #e3b341", "bold #8a5700", "bold"),
    "selected": ("bold #f0f6fc on #264f78", "bold #1f2328 on #b6d7ff", "reverse"),
    "resting": ("on #30363d", "on #d0d7de", "bold"),
    "removed": ("#ffdcd7 on #7d2327", "#5c0a14 on #ffb8b8", "strike underline"),
    "added": ("#d2ffd9 on #1a6330", "#04341a on #96e6a8", "reverse"),
    "respelled": ("#58a6ff", "#0550ae", "underline"),
    "moved": ("on #223a5e", "on #c6dcf8", "underline"),
    "cursor": ("not dim #000000 on #ffffff", "not dim #ffffff on #000000", "bold reverse underline"),
    "twin": ("#000000 on #e3b341", "#000000 on #ffd33d", "bold underline"),
    "keyword": ("#d2a8ff", "#6f42c1", ""),
    "name": ("#79c0ff", "#0550ae", ""),
    "string": ("#a5d6ff", "#0a3069", ""),
    "number": ("#ffa657", "#953800", ""),
}
_STYLES |= dict.fromkeys(("label", "glyph", "comment"), _STYLES["dim"])


class Palette:
    def __init__(self, column: int, base: Style | None) -> None:
        self._column = column
        self._base = base or Style()
        self._known: dict[tuple[str, ...], Style] = {}

    def __call__(self, *names: str) -> Style:
        """Later names win."""
        if names not in self._known:
            styles = (Style.parse(_STYLES[name][self._column]) for name in names if name in _STYLES)
            self._known[names] = sum(styles, self._base)
        return self._known[names]

    def text(self, *parts: Said) -> Text:
        """Never parsed as markup."""
        return Text.assemble(*((part.text, self(part.tone)) for part in parts))


_palette = cache(Palette)


def palette_for(app: App[Any], base: Style | None = None) -> Palette:
    return _palette(2 if app.no_color else 0 if app.current_theme.dark else 1, base)
