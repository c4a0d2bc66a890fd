"""The other side of each ratio, as programs: `python baselines.py KIND [FILE]`."""

import os
import sys

TEXT_PRESET = (
    "utf8_replace_invalid",
    "newline_normalize",
    "line_trim",
    "whitespace_collapse_internal",
    "whitespace_trim",
)


def text_floor(data):
    from mempalace.sources import transforms

    for name in TEXT_PRESET:
        data = transforms.get_transformation(name)(data)
    return data


def transcript_floor(path):
    sys.modules["autocorrect"] = None  # spellcheck is off on our side too
    from mempalace.normalize import normalize

    return normalize(path)


def empty_app():
    from textual.app import App
    from textual.widgets import Static

    class Empty(App):
        def compose(self):
            yield Static("Zebrafirst")

    Empty().run()


def scrolling_view():
    """Rows that hold only their number, so that a scroll repaints each, with no animation."""
    from rich.segment import Segment
    from textual.app import App
    from textual.geometry import Size
    from textual.scroll_view import ScrollView
    from textual.strip import Strip

    class Rows(ScrollView, can_focus=True):
        def on_mount(self):
            self.virtual_size = Size(20, 200_000)

        def render_line(self, y):
            return Strip([Segment(f"Zebrafirst {y + self.scroll_offset.y}", self.rich_style)])

        def action_scroll_down(self):
            self.scroll_relative(y=1, animate=False, immediate=True)

    class Scrolling(App):
        def compose(self):
            yield Rows()

    Scrolling().run()


def dry_run(home, folder, mode):
    os.environ.update(HOME=home, MEMPALACE_CONFIG_DIR=home, ANONYMIZED_TELEMETRY="False")
    sys.modules["autocorrect"] = None
    from mempalace.cli import main

    sys.argv = ["mempalace", "mine", folder, "--mode", mode, "--dry-run", "--direct"]
    main()


if __name__ == "__main__":
    kind = sys.argv[1]
    if kind == "text":
        with open(sys.argv[2], "rb") as file:
            sys.stdout.buffer.write(text_floor(file.read()).encode())
    elif kind == "dry-run":
        dry_run(*sys.argv[2:])
    elif kind == "chunked":
        text = transcript_floor(sys.argv[2])
        from mempalace.convo_miner import chunk_exchanges

        print(len(chunk_exchanges(text)))
    elif kind == "transcript":
        sys.stdout.buffer.write(transcript_floor(sys.argv[2]).encode())
    else:
        {"empty": empty_app, "scrolling": scrolling_view}[kind]()
