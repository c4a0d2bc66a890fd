r"""Where a source may be split into blocks, each of which can be traced alone.

A *local* transform never touches a visible character and never looks past one. So if every transform is local,
the source may be split just before any visible character, if the block before that *seam* is shown a stand-in for it:

    source      a · ↵ ↵ ↵ ↵ · b · ↵
                              ▲ a seam
    block 0     a · ↵ ↵ ↵ ↵ · x          the x keeps `whitespace_trim` off the block's end, and is dropped afterwards
    block 1                   b · ↵

A seam at a line break would not be safe: it could split a run of blank lines.

>>> from inspector.core.transforms import line_trim, whitespace_trim
>>> data = b"a \n\n\n\n b \n"
>>> seam_from(data, 2), seam_before(data, 7)
(7, 0)
>>> def tidy(block):
...     return whitespace_trim(line_trim(block.decode()))
>>> tidy(data[:7] + b"x")[:-1] + tidy(data[7:]) == tidy(data)
True
"""

import re

from inspector.core.pipeline.plan import Plan
from inspector.core.sources.source import Source
from inspector.core.tracing.coverage import WINDOW_BYTES

BLOCK_BYTES = 32 * WINDOW_BYTES

_VISIBLE = re.compile(
    rb"""
    [!-~\xc2-\xff]                                          # the first byte of a character that is no ASCII control,
    (?<! \xc2 (?= [\x85\xa0] ))                             # nor NEL or NBSP,
    (?<! \xe1 (?= \x9a\x80 ))                               # nor U+1680,
    (?<! \xe2 (?= \x80[\x80-\x8a\xa8\xa9\xaf] | \x81\x9f )) # nor a space of U+2000 to U+205F,
    (?<! \xe3 (?= \x80\x80 ))                               # nor U+3000
    """,
    re.VERBOSE,
)


def seam_from(data: bytes, offset: int) -> int:
    """The first seam at or after `offset`. The two ends of the source are seams too."""
    if offset == 0:
        return 0
    found = _VISIBLE.search(data, offset)
    return found.start() if found else len(data)


def seam_before(data: bytes, offset: int) -> int:
    """A seam shortly before `offset`, or the start of the source."""
    reach = 1
    while (seam := seam_from(data, max(offset - reach, 0))) and seam >= offset:
        reach *= 4
    return seam


def can_split(source: Source, plan: Plan) -> bool:
    """Whether every transform is local, none can fail, and visible characters are never far apart."""
    data, transforms = source.data, plan.transforms
    if not all(transform.local for transform in transforms) or not source.is_bytes:
        return False
    if plan.mine and plan.mine.mode != "projects":  # a chat's chunker looks at all of its text
        return False
    if not (transforms and transforms[0].decodes) and source.strict_failure:
        return False
    for start in range(0, max(len(data) - BLOCK_BYTES, 1), BLOCK_BYTES):
        found = _VISIBLE.search(data, start, start + BLOCK_BYTES + 2)
        if not found or found.start() >= start + BLOCK_BYTES:
            return False
    return True
