"""The transforms that a pipeline can name, and the presets."""

from collections.abc import Iterable, Iterator

from inspector.core.accounts.effect import Effect
from inspector.core.system.errors import unknown_name
from inspector.core.transforms import (  # importing a module registers its transforms
    decoding,
    opencode,  # noqa: F401
    sanitizer,  # noqa: F401
    whitespace,  # noqa: F401
)
from inspector.core.transforms.conversations import (
    reading,
    spellcheck,  # noqa: F401
)
from inspector.core.transforms.decoding import DECODE
from inspector.core.transforms.transform import BUILT_IN, Description, Transform

_PURPOSES = {
    "strip_tool_chrome": "removing what a program put into a chat's messages",
    "tool_result_truncate": "shortening a tool's long output",
    "tool_result_omitted": "dropping all the output of some tools",
    "spellcheck_user": "autocorrecting what the user typed",
    "synthesized_marker": "adding markers that nobody wrote",
    "speaker_role_assignment": "calling each person in a group chat the user or the assistant",
}


def _identity(text: str) -> Effect:
    return Effect(text, added=0)


for _name, _purpose in _PURPOSES.items():
    _description = Description(
        f"A name for {_purpose}. How to do that depends on the kind of chat, so it does nothing until an adapter "
        "(a plug-in that reads one kind of source) supplies the code.",
        leaves=f"Everything, by itself. An adapter supplies its code as `<adapter>_{_name}`.",
    )
    BUILT_IN[_name] = Transform(_name, _identity, _description, local=True, identity=True)


CONCRETE_NAMES = (
    DECODE,
    "newline_normalize",
    "line_trim",
    "whitespace_collapse_internal",
    "blank_line_drop",
    "line_join_spaces",
    "whitespace_trim",
)
RESERVED_NAMES = (*CONCRETE_NAMES, *(name for name, transform in BUILT_IN.items() if transform.identity))
SPELLCHECK = "conversations_spellcheck_user"

_OTHER_WHITESPACE = ("line_trim", "whitespace_collapse_internal", "blank_line_drop", "line_join_spaces")
PRESETS = {
    "text": (DECODE, "newline_normalize", "line_trim", "whitespace_collapse_internal", "whitespace_trim"),
    "filesystem": (DECODE, "whitespace_trim"),
    "projects": (DECODE, "newline_normalize", *_OTHER_WHITESPACE, "whitespace_trim"),
    "opencode": (
        DECODE,
        "opencode_extract_text_parts",
        "opencode_skip_tool_echo",
        "opencode_skip_file_injection",
        "opencode_role_coerce",
        "opencode_same_role_merge",
        "opencode_format_exchange",
        "newline_normalize",
        "whitespace_trim",
    ),
    "conversations": (
        DECODE,
        "conversations_strip_bom",
        "newline_normalize",
        "conversations_read",
        *(stage.name for stage in reading.STAGES),
        SPELLCHECK,
        "conversations_format_transcript",
    ),
}
_LISTED_BUT_OFF = {"projects": _OTHER_WHITESPACE, "conversations": (SPELLCHECK,)}
READINGS = {"projects": "projects", "convos": "conversations"}
"""The preset that each mode of a mine reads a file with."""


def names_on(preset: str) -> list[str]:
    """Return the names of a preset's transforms that are on. It may list others that are off, ready to be tried."""
    return [name for name in PRESETS[preset] if name not in _LISTED_BUT_OFF.get(preset, ())]


class Catalogue:
    """The built-ins, plus the user's own transforms, which replace any of the same name."""

    def __init__(self, loaded: Iterable[Transform] = (), adapter: str | None = None) -> None:
        self.loaded = tuple(loaded)
        self.adapter = adapter
        order = (*RESERVED_NAMES, *PRESETS["opencode"], *PRESETS["conversations"], *BUILT_IN)
        self._by_name = {name: BUILT_IN[name] for name in order} | {t.name: t for t in self.loaded}

    def __iter__(self) -> Iterator[Transform]:
        return iter(self._by_name.values())

    def find(self, name: str) -> Transform | None:
        """Look up a transform, or return None.

        The adapter's own `<adapter>_<name>` is preferred, and a dot is read as an underscore.
        """
        flat = name.replace(".", "_")
        if self.adapter and (own := self._by_name.get(f"{self.adapter}_{flat}".replace("-", "_"))):
            return own
        return self._by_name.get(flat)

    def resolve(self, name: str) -> Transform:
        """Look up a transform or a `decode_<encoding>` stage, or raise an error that suggests other names."""
        if transform := self.find(name):
            return transform
        if name.startswith(decoding.DECODER_PREFIX):
            return decoding.decoder(name.removeprefix(decoding.DECODER_PREFIX))
        cure = "see `inspector list`, or add your own with --load (in Python, give the function itself)"
        raise unknown_name("transform", name, self._by_name, cure)
