"""Driving the TUI as a user would, and reading what is on the screen."""

import asyncio
import functools
from contextlib import asynccontextmanager
from unittest.mock import patch

from textual import events
from textual.keys import _character_to_key, key_to_character

from inspector.cli.arguments import parse
from inspector.cli.commands.launch import launch_of
from inspector.tui.app import InspectorApp
from inspector.view.session.launch import Learn


def app_for(*arguments):
    arguments = list(map(str, arguments))
    app = InspectorApp(Learn(0) if arguments == ["learn"] else launch_of(parse(arguments)))
    app.animation_level = "none"
    return app


def synchronous(test):
    @functools.wraps(test)
    def run(*arguments, **fixtures):
        return asyncio.run(test(*arguments, **fixtures))

    return run


class User:
    def __init__(self, pilot):
        self.pilot = pilot
        self.app = pilot.app

    @property
    def session(self):
        return self.app.screen.session

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    @property
    def notices(self):
        return " ".join(screen.notice.text for screen in self.app.screen_stack if hasattr(screen, "notice"))

    def diff_rows(self):
        view = self.app.screen.query_one("PaneView")
        region, strips = view.scrollable_content_region, self.app.screen._compositor.render_strips()
        return [strip.crop(region.x, region.right).text for strip in strips[region.y : region.bottom]]

    def style_at(self, text):
        return self.app.screen.get_style_at(*self.find(text))

    async def mouse(self, kind, x, y, button=0):
        """An event as the terminal would send it."""
        self.app.post_message(kind(None, x, y, 0, 0, button, False, False, False, x, y))
        await self.pilot.pause()
        await self.pilot.wait_for_scheduled_animations()

    async def wheel(self, text, turns):
        at = self.find(text)
        for _ in range(abs(turns)):
            await self.mouse(events.MouseScrollDown if turns > 0 else events.MouseScrollUp, *at)

    async def drag(self, start, end):
        await self.mouse(events.MouseDown, *start, button=1)
        await self.mouse(events.MouseMove, *end, button=1)
        await self.mouse(events.MouseUp, *end, button=1)

    async def press(self, *keys):
        """Send keys all at once, as a terminal does after a stall, and wait until the last has been obeyed."""
        for key in keys:
            name = _character_to_key(key) if len(key) == 1 else key
            self.app.post_message(events.Key(name, key if len(key) == 1 else key_to_character(key)))
        await self.until(lambda: self.app.typeahead.is_idle or self.app._exit)
        await self.pilot.pause()

    async def answer(self, key, text):
        """Open a dialog, and give it some text."""
        await self.press(key)
        self.app.screen.query_one("Input").value = str(text)
        await self.pilot.pause()
        await self.press("enter")

    def find(self, text):
        """The screen position of some text that has only narrow characters before it."""
        return next((line.index(text), y) for y, line in enumerate(self.screen.split("\n")) if text in line)

    async def click(self, text):
        await self.pilot.click(offset=self.find(text))
        await self.pilot.pause()

    async def until(self, wanted):
        """Wait for some text to appear, or for a function to return true."""
        for attempt in range(800):
            await self.pilot.pause(0)
            if wanted() if callable(wanted) else wanted in self.screen:
                return
            await asyncio.sleep(min(0.005 * (attempt + 1), 0.05))  # looking costs time that the work needs
        raise AssertionError(f"never saw {wanted!r} on:\n{self.screen}")

    async def idle(self):
        await self.until(lambda: not self.session.background.busy())


@asynccontextmanager
async def opened(*arguments, size=(140, 40), caveats=()):
    """Run the app. The `caveats` stand for this machine's own, which depend on what is installed beside MemPalace."""
    with patch("inspector.tui.base_screen.caveats", return_value=caveats):
        async with app_for(*arguments).run_test(size=size) as pilot:
            await pilot.pause()
            await pilot.pause()  # the footer comes a frame later
            yield User(pilot)
