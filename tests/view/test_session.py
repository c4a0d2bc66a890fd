import copy

import pytest

from inspector.core.errors import InspectorError
from inspector.core.pipeline.request import Request
from inspector.core.sources.source import Source
from inspector.view.session import panel
from inspector.view.session.commands import perform
from inspector.view.session.session import Session


def session_of(data):
    return Session(Source("text", data), Request(), post=lambda change: change())


def test_reading_a_session_changes_nothing():
    session = session_of(b" a \r\n" * 50)
    perform(session, "select_above")
    before = copy.copy(vars(session))
    for name, member in vars(Session).items():
        if isinstance(member, property):
            getattr(session, name)
    for read in (panel.step_lines, panel.status_line, panel.trouble, panel.detail_lines, panel.diff_title):
        read(session)
    assert all(vars(session)[name] is value for name, value in before.items()) and len(vars(session)) == len(before)
    assert session.viewport.diff.stages == (0, 4)


def test_a_refused_command_changes_nothing():
    session = session_of(b"a")
    perform(session, "select", 1)
    before = session.state
    with pytest.raises(InspectorError, match="only be first"):
        perform(session, "move_up")
    assert session.state is before


def test_lines_that_end_in_cr_get_room_for_their_numbers():
    assert session_of(b"line\r" * 300).geometry.digits == 3
