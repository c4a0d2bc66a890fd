"""Asking a MemPalace whether `mempalace mine --source` would run an adapter, without letting it run one."""

from __future__ import annotations

import argparse
import os
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from inspector.core.mempalace.probes.release import module


class _Reached(BaseException):
    """MemPalace got as far as we wanted to see it go. This is no `Exception`, so that it does not catch it."""


def _stop(*arguments: Any, **_: Any) -> None:
    raise _Reached(*arguments)


@cache
def can_mine() -> bool:
    """Tell whether its `mine` command has the option --source."""
    if hasattr(module("cli"), "mine_source_adapter"):
        return True
    from unittest.mock import patch  # slow to import, and only some releases need it

    try:
        with patch.dict(os.environ), patch.object(argparse.ArgumentParser, "parse_known_args", _stop):
            module("cli").main()
    except _Reached as reached:
        choices = (action.choices for action in reached.args[0]._actions if isinstance(action.choices, dict))
        return any("--source" in one["mine"]._option_string_actions for one in choices if "mine" in one)
    return False


def _would_run(capabilities: Sequence[str], folder: str) -> bool:
    """Make a dry run with a stand-in that has these capabilities, and tell whether it is asked to ingest."""
    sources, name = module("sources"), "inspector-stand-in"
    members = {"name": name, "capabilities": frozenset(capabilities), "ingest": _stop, "describe_schema": _stop}
    sources.register(name, type("StandIn", (sources.BaseSourceAdapter,), members))
    try:
        with suppress(Exception, SystemExit):
            module("cli").mine_source_adapter(source_name=name, source_path=folder, palace_path=folder, dry_run=True)
    except _Reached:
        return True
    finally:
        sources.unregister(name)
    return False


def refused_capabilities(capabilities: Sequence[str], folder: str) -> list[str]:
    """List the capabilities for which it refuses an adapter that it would otherwise run."""
    if not capabilities or not _would_run((), folder):
        return []
    return [capability for capability in capabilities if not _would_run([capability], folder)]
