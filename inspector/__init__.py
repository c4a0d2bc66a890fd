"""See exactly what happens to a file on its way into MemPalace."""

from inspector.api import scan, trace, widget
from inspector.core.errors import InspectorError
from inspector.html.displayed import Trace

__version__ = "1.0.0"
__all__ = ["InspectorError", "Trace", "__version__", "scan", "trace", "widget"]
