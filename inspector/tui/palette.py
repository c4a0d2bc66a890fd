"""The view's tones as styles. `app.tcss` gives each its colours, from the theme."""

from collections.abc import Iterable

from rich.style import Style as RichStyle
from textual.content import Content
from textual.style import Style
from textual.widget import Widget

from inspector.view.text.wording import StyledText

TONES = (
    *("dim", "strong", "key", "good", "note", "warning", "error"),
    *("removed", "added", "respelled", "moved", "label", "glyph", "cursor", "twin", "selected"),
    *("cut", "overlap", "unseen", "unknown", "tab"),
    *("comment", "keyword", "name", "string", "number"),
)
TONE_CLASSES = {f"tone--{tone}" for tone in TONES}


class Palette:
    """The style of each tone under one theme, read from the component classes of `owner`."""

    def __init__(self, owner: Widget) -> None:
        self._base = owner.visual_style
        self._styles: dict[str, Style] = {}
        self._for_segments: dict[tuple[str, ...], RichStyle] = {}
        for tone in TONES:
            rules = owner.get_component_styles(f"tone--{tone}")
            background = rules.background if rules.has_rule("background") else None
            colours = Style(background, rules.color if rules.has_rule("color") else None)
            self._styles[tone] = colours + Style.from_rich_style(rules.text_style)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Palette) and (self._base, self._styles) == (other._base, other._styles)

    def style(self, *tones: str) -> Style:
        """Combine the styles of some tones. Where two disagree, the later one wins."""
        return sum((self._styles[tone] for tone in tones if tone in self._styles), Style())

    def segment_style(self, *tones: str) -> RichStyle:
        """Combine tones over the screen's own colours, which a widget that draws by line has to supply."""
        if tones not in self._for_segments:
            self._for_segments[tones] = (self._base + self.style(*tones)).rich_style
        return self._for_segments[tones]

    def ink(self, tone: str) -> RichStyle:
        """Give a tone's style without the screen's background, for a cell of a table."""
        return self.segment_style(tone).without_color + RichStyle(color=self.segment_style(tone).color)

    def line(self, *parts: StyledText) -> Content:
        """Join styled texts into one line, which is never parsed as markup."""
        return Content.assemble(*((part.text, self.style(part.tone)) for part in parts))

    def lines(self, lines: Iterable[StyledText]) -> Content:
        return Content("\n").join(map(self.line, lines))
