"""Quoting a source without its secrets. They are found in the whole text first, and the quote is cut afterwards."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

from inspector.core.accounts.effect import Quote
from inspector.core.accounts.span import Range
from inspector.core.runs.pipeline import RAW
from inspector.core.runs.run import Run
from inspector.core.secrets import LONGEST_SECRET, KnownSecrets, masked, secrets_to_hide, with_stars
from inspector.core.sources.source import Source
from inspector.core.system.encodings import Codec

_LONGEST_QUOTE = 2000  # before it is put on one line and clipped
_PART_BYTES = 1 << 20


def excerpt(text: str, length: int = 60) -> str:
    """Shorten a text to one line that is fit to quote, and mask its secrets.

    A secret that is cut in two cannot be recognised, so pass a text that is whole or already masked.
    """
    shown, _ = masked(text[:_LONGEST_QUOTE])
    flat = " ".join(shown[: length * 8].split())
    return flat if len(flat) <= length and len(text) <= length * 8 else flat[: length - 1] + "…"


def _secrets_near(run: Run, source: Source, raw_offset: int) -> Iterator[Range]:
    """Find the source's secrets around a byte, as ranges of the run's raw text. They may start before the run does."""
    codec = source.codec
    start = max(raw_offset - LONGEST_SECRET, 0) // 4 * 4  # a whole character, in UTF-16 and UTF-32 too
    text = source.data[start : raw_offset + LONGEST_SECRET].decode(*codec)
    for secret in secrets_to_hide(text):
        first, stop = (run.character_offset(start + codec.size(text[:edge])) for edge in secret[:2])
        yield Range(first, stop)


def quoted(quote: Quote, run: Run, stage: int, source: Source, raw_offset: int) -> str:
    """Quote some of a stage's text, with stars over whatever came from a secret, however the stages changed it."""
    text, (start, end) = run.text(stage), quote[:2]
    quotable = run.quotable(stage)
    start, end = max(start, quotable.start), min(end, start + _LONGEST_QUOTE, quotable.end)
    base = max(start - LONGEST_SECRET, 0)
    around = text[base : end + LONGEST_SECRET]
    hidden = [(base + secret.start, base + secret.end) for secret in secrets_to_hide(around)]
    for first, stop in _secrets_near(run, source, raw_offset):
        hidden += [(run.position(first, RAW, stage), run.position(stop, RAW, stage))]
        hidden += run.follow([Range(first, stop)], RAW, stage)  # a stage may have moved it
    shown = with_stars(text[start:end], (Range(first - start, stop - start) for first, stop in hidden))
    return excerpt("".join(map(_spelled_out, shown)) if quote.spells_out else shown)


def _spelled_out(character: str) -> str:
    """Write an unprintable character, or an undecodable byte, as its escape."""
    if "\udc80" <= character <= "\udcff":
        return f"\\x{ord(character) - 0xDC00:02x}"
    return character if character.isprintable() else ascii(character)[1:-1]


def _parts(source: Source) -> Iterator[bytes]:
    """Split a chat of one record to a line between records, where no secret runs on. Anything else is one part."""
    data, start = source.data, 0
    while start < len(data):
        end = (source.is_by_line and data.find(b"\n", start + _PART_BYTES) + 1) or len(data)
        yield data[start:end]
        start = end


def secrets_of(sources: Iterable[Source], outputs: Iterable[str] = ()) -> KnownSecrets:
    """Learn the secrets of some sources, and those that take shape only in what is made of them."""
    return KnownSecrets(chain((part.decode(*source.codec) for source in sources for part in _parts(source)), outputs))


def _starred_part(part: bytes, codec: Codec, known: KnownSecrets) -> bytes:
    """Put stars over the known secrets in some bytes of a source."""
    text = part.decode(*codec)
    if not (ranges := known.ranges_in(text)):
        return part
    # Keeping the size in bytes keeps every place in the source where it was.
    return with_stars(text, ranges, lambda hidden: codec.size(hidden) // codec.size("*")).encode(*codec)


def without_secrets(source: Source, known: KnownSecrets) -> Source:
    """Give the source with stars in place of its secrets, or the source itself if it has none."""
    data = b"".join(_starred_part(part, source.codec, known) for part in _parts(source))
    return source if data == source.data else replace(source, data=data, export=None)
