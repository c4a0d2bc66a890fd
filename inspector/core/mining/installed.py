"""Whether the MemPalace that is installed beside us would do what we predict. It is never imported to find out."""

import re
from importlib.util import find_spec
from pathlib import Path

PREDICTED_VERSION = "3.11.0"


def _installed_version() -> str | None:
    """None if there is no MemPalace."""
    spec = find_spec("mempalace")
    if not spec or not spec.origin:
        return None
    try:
        code = Path(spec.origin).with_name("version.py").read_text(encoding="utf-8", errors="replace")
    except OSError:
        code = ""
    if found := re.search(r"""__version__\s*=\s*["']([^"'\n]+)""", code):
        return found[1]
    from importlib import metadata  # slow to import, and only an unusual install gets here

    try:
        return metadata.version("mempalace")
    except metadata.PackageNotFoundError:
        return "of an unknown version"


def caveats(*, of_chats: bool) -> list[str]:
    version = _installed_version()
    found = []
    if version and version != PREDICTED_VERSION:
        found.append(f"the MemPalace installed here is {version}, and these are predictions for {PREDICTED_VERSION}")
    if version and of_chats and find_spec("autocorrect"):
        found.append(
            "the MemPalace installed here would autocorrect the user's words in chats, since `autocorrect` is "
            "installed beside it; uninstall that, or turn on conversations_spellcheck_user to see how"
        )
    return found
