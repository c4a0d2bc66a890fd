import copy
import json
import zipfile

import pytest

from inspector.core.mining.settings import MineOptions
from inspector.core.runs.request import Request
from inspector.core.sources.opening import open_path
from inspector.core.sources.source import Source
from inspector.core.system.errors import InspectorError
from inspector.view.review import launch
from inspector.view.session import commands, dock_pages, panel
from inspector.view.session.session import Session
from inspector.view.session.watch import Watcher
from inspector.view.text.glyphs import clipped


def session_of(data):
    return Session(Source("text", data), Request(), post=lambda change: change())


def test_reading_a_session_changes_nothing():
    session = session_of(b" a \r\n" * 50)
    commands.select(session, 3)
    before = copy.copy(vars(session))
    for name, member in vars(Session).items():
        if isinstance(member, property):
            getattr(session, name)
    for read in (panel.step_lines, panel.status_line, dock_pages.why_page, dock_pages.finding_links):
        read(session)
    assert all(vars(session)[name] is value for name, value in before.items()) and len(vars(session)) == len(before)
    assert session.diff_pane.diff.stages == (0, 4)


def test_a_refused_command_changes_nothing():
    session = session_of(b"a")
    commands.select(session, 1)
    before = session.state
    with pytest.raises(InspectorError, match="only be first"):
        commands.move_step(session, 1, 0)
    assert session.state is before


def test_lines_that_end_in_cr_get_room_for_their_numbers():
    assert session_of(b"line\r" * 300).diff_pane.geometry.digits == (1, 3)


def test_making_drawers_tiny_and_large_again_keeps_the_other_sizes(write):
    session = Session(open_path(write("a.py", "word " * 400)), Request(mining=MineOptions()), post=lambda run: run())
    for direction in [-1] * 11 + [1] * 11:
        commands.resize_drawers(session, direction)
    assert session.state.sizes == (800, 100, 50)


def test_reloading_a_zip_reloads_its_other_items_and_protects_it(tmp_path):
    def pack(word):
        with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
            archive.writestr("1.txt", "first")
            archive.writestr("2.txt", word)

    pack("old")
    container = open_path(tmp_path / "a.zip")
    assert tmp_path / "a.zip" in Watcher(Session(Source("none", b""), Request(), None, container)).files
    session = Session(container.open("1.txt"), Request(), lambda run: run(), container)
    pack("new")
    Watcher(session).reload()
    commands.step_item(session, 1)
    assert session.state.source.data == b"new"


def test_a_folders_search_gives_each_place_once(write, tmp_path):
    write("a.json", json.dumps([{"role": "user", "content": "one\ntwo"}, {"role": "assistant", "content": "yes"}]))
    assert len(launch.in_folder(tmp_path, Request(), r"one\ntwo").matches) == 1


def test_text_is_clipped_by_cells():
    assert clipped("日本語のテキストです。", 10) == "日本語の …" and clipped("日本語", 6) == "日本語"
