"""See exactly what happens to a file on its way into MemPalace."""

from inspector.api import scan, trace, widget
from inspector.core.displayable import Displayable
from inspector.core.system.errors import InspectorError
from inspector.core.trace import Trace

__version__ = "1.0.0"
__all__ = ["InspectorError", "Trace", "__version__", "scan", "trace", "widget"]


def _as_html(value: Displayable) -> str:
    from inspector.html.display import value_html  # slow to import, and only a notebook asks

    return value_html(value)


Displayable.render = _as_html
