import json
import logging
import random
import subprocess
import sys

import pytest
from mempalace.sources import transforms as theirs

import inspector
from inspector.core import transforms, write_sanitizer
from inspector.core.accounts.span import Reason, Span
from inspector.core.trace import StagePair
from inspector.core.trace.coverage import WINDOW_BYTES
from inspector.core.trace.text_blocks import BLOCK_BYTES
from inspector.core.transforms.catalogue import CONCRETE_NAMES, Catalogue
from support.checks import (
    assert_accounts_rebuild,
    assert_ledger_reconciles,
    assert_spans_tile,
    codes,
    is_in_blocks,
    whole,
)
from support.generators import messy_bytes, messy_text

DECODE = "utf8_replace_invalid"


def random_pipeline(rng):
    return [DECODE, *rng.choices(CONCRETE_NAMES[1:], k=rng.randint(0, 6))]


@pytest.mark.parametrize("name", theirs.RESERVED_TRANSFORMATIONS)
def test_reserved_transform_equals_mempalace(name):
    rng = random.Random(name)
    for _ in range(3000):
        data = messy_bytes(rng) if name == DECODE else messy_text(rng)
        assert transforms.get_transformation(name)(data) == theirs.get_transformation(name)(data)


def test_only_the_reserved_names_are_reserved():
    assert transforms.RESERVED_TRANSFORMATIONS.keys() == theirs.RESERVED_TRANSFORMATIONS.keys()
    with pytest.raises(KeyError, match="line_trim"):
        transforms.get_transformation("opencode_role_coerce")
    assert transforms.opencode_role_coerce("system\thi") == "assistant\thi"


def test_an_adapters_namespaced_transform_comes_first():
    assert Catalogue().resolve("strip_tool_chrome").identity
    assert Catalogue(adapter="conversations").resolve("strip_tool_chrome").name == "conversations_strip_tool_chrome"
    assert Catalogue().resolve("opencode.role_coerce").name == "opencode_role_coerce"


CHAT_EXAMPLES = {
    "strip_tool_chrome": ("User: <system-reminder>Be brief.", "User: Which port?"),
    "tool_result_truncate": ("line 20\n  line 21\n  line 22\n  line 23", "line 20\n  (cut here)\n  line 23"),
    "tool_result_omitted": ("Output of Read: port = 8443", "app.cfg\nAssistant calls Bash"),
    "spellcheck_user": ("User: please chekc", "User: please check"),
    "synthesized_marker": ("Assistant calls Bash: ls", "Assistant: [Bash] ls"),
    "speaker_role_assignment": ("Ben: Yes", "Ben, as the assistant: Yes"),
}


@pytest.mark.parametrize("prefix", ["", "conversations_"])
@pytest.mark.parametrize("name", CHAT_EXAMPLES)
def test_each_name_only_transform_has_its_own_example_in_the_words_of_a_chat(cli, name, prefix):
    before, after = CHAT_EXAMPLES[name]
    example = json.loads(cli("explain", prefix + name, "--json").out)["example"]
    assert before in example["input"] and before not in example["output"]
    assert after in example["output"] and after not in example["input"]
    page = cli("explain", prefix + name).out
    assert "│ After" in page and after.split("\n")[-1] in page and "▸" not in page
    assert ("does nothing until an adapter" in " ".join(page.split())) == (not prefix)


def test_the_spellcheck_example_is_the_same_without_autocorrect(cli):
    script = "import runpy, sys; sys.modules['autocorrect'] = None; runpy.run_module('inspector', run_name='__main__')"
    without = subprocess.check_output([sys.executable, "-c", script, "explain", "spellcheck_user", "--json"])
    assert json.loads(without) == json.loads(cli("explain", "spellcheck_user", "--json").out)


def test_accounts_rebuild_their_outputs_in_any_order():
    rng = random.Random(1)
    for _ in range(1500):
        trace = inspector.trace(messy_bytes(rng, 30), random_pipeline(rng))
        assert_accounts_rebuild(trace)
        assert_ledger_reconciles(trace)
        until = rng.randint(1, len(trace.stages) + 1)
        assert_spans_tile(trace, rng.randrange(until), until)


def test_removing_a_cr_marks_only_that_cr():
    spans = inspector.trace(b"one\r\ntwo", [DECODE, "newline_normalize"]).window(0).spans(StagePair(0, 2))
    assert [span for span in spans if span.reason] == [Span(3, 4, 3, 3, Reason("CR before LF"), stage=2)]


@pytest.mark.parametrize("seed", range(6))
def test_blocks_agree_with_the_whole_text(seed):
    rng = random.Random(seed)
    unit = [messy_bytes(rng, 400) for _ in range(40)] + [
        b" " * 5000,
        "日本語".encode() * 900,
        b"clean line\n" * 9000,
    ]
    blocks = inspector.trace(b"".join(rng.choices(unit, k=70)) + b"end \n", random_pipeline(rng))
    single = whole(blocks)
    assert is_in_blocks(blocks) and len(blocks.source.data) > 70_000
    assert blocks.output == single.output
    assert [stage.as_json() for stage in blocks.stages] == [stage.as_json() for stage in single.stages]
    assert [(f.code, f.count, f.raw_offset) for f in blocks.findings] == [
        (f.code, f.count, f.raw_offset) for f in single.findings
    ]
    assert [(m.fate, m.stage, m.raw_offset) for m in blocks.why("s\n")] == [
        (m.fate, m.stage, m.raw_offset) for m in single.why("s\n")
    ]
    last = len(blocks.stages) + 1
    for number in range(blocks.window_count):
        ours, reference = blocks.window(number), single.window(number)
        changes = [[span for span in window.spans(StagePair(0, last)) if span.reason] for window in (ours, reference)]
        assert ours.text(last) == reference.text(last) and changes[0] == changes[1]
        assert ours.first_line(last) == reference.first_line(last)


@pytest.mark.parametrize("seed", range(8))
def test_skipping_unchanged_blocks_skips_no_change(seed):
    rng = random.Random(seed)
    data = bytearray(rng.choice([b"a clean line\n", "日本語\n".encode(), b"word "]) * 60_000)
    for _ in range(12):  # at or near the edge of a window or a block, where a change is easiest to miss
        edge = rng.choice([WINDOW_BYTES, BLOCK_BYTES])
        at = rng.randrange(len(data) // edge + 1) * edge + rng.randint(-6, 14)
        data[at:at] = rng.choice([messy_bytes(rng, 3), b" \n", b"\r", b" " * 5000 + b"\n"])
    trace = inspector.trace(bytes(data), random_pipeline(rng))
    assert is_in_blocks(trace) and trace.stages[0].summary
    last = len(trace.stages) + 1
    windows = [trace.window(number) for number in range(trace.window_count)]
    for stages in [StagePair(0, last), *(StagePair(stage, stage + 1) for stage in range(last))]:
        changed = {n for n, window in enumerate(windows) if any(span.reason for span in window.spans(stages))}
        for step in (1, -1):
            for number in range(len(windows)):
                assert changed.isdisjoint(range(number, trace.next_touched(number, step, stages), step))


def test_the_sanitizer_cuts_at_the_same_place_in_blocks():
    trace = inspector.trace(b"caf\xc3\xa9 \0line\n\n\n" * 110_000, [DECODE])
    assert is_in_blocks(trace) and trace.stages[0].sanitizer_flags == trace.sanitizer["flags"]
    assert_spans_tile(trace, 1, 2)
    assert trace.sanitizer_stage.output == trace.sanitizer["cleaned"]


def test_strict_decoding_names_the_offset_and_the_cure():
    trace = inspector.trace(b"caf\xe9", ["line_trim"])
    assert trace.output is None
    assert "offset 3" in str(trace.stages[0].error) and DECODE in str(trace.error)


def test_decoding_can_only_be_first():
    with pytest.raises(inspector.InspectorError, match="only be first"):
        inspector.trace(b"", ["line_trim", DECODE])


@pytest.mark.parametrize(
    ("encoding", "text", "guess"),
    [
        ("utf-16", "plain words 😀\n", "utf-16"),
        ("utf-16-be", "plain words é\n", "utf-16-be"),
        ("utf-32", "plain words\n", "utf-32"),
        ("cp1252", "café “crème” für\n", "cp1252"),
        ("cp1251", "Привет, это проверка\n", "cp1251"),
        ("shift_jis", "これはテストです。日本語\n", "shift_jis"),
        ("gbk", "这是一个简单的测试文件。\n", "gbk"),
    ],
)
def test_other_encodings_are_named_and_can_be_decoded(encoding, text, guess):
    assert f"--encoding {guess}" in inspector.trace(text.encode(encoding)).findings[0].message
    decoded = inspector.trace(text.encode(encoding), encoding=guess)
    assert (decoded.output, decoded.stages[0].name, codes(decoded)) == (text.strip(), f"decode_{guess}", [])
    assert_accounts_rebuild(decoded)
    assert_spans_tile(decoded, 0, 5)
    assert [match.fate for match in decoded.why(text[2:6])] == ["kept"]


def test_any_bytes_have_an_exact_account_in_any_encoding():
    rng = random.Random(2)
    for _ in range(400):
        encoding = rng.choice(["utf-16-le", "cp1252", "shift_jis", "utf-8-sig", "iso2022_jp", "utf-8"])
        trace = inspector.trace(messy_bytes(rng), encoding=encoding)
        assert_accounts_rebuild(trace)
        assert_spans_tile(trace)


def test_one_stray_byte_in_utf8_is_not_another_encoding():
    assert codes(inspector.trace("déjà vu é ".encode() + b"\xff")) == ["invalid_utf8"]


@pytest.mark.parametrize(
    ("value", "cleaned", "flags"),
    [
        ("a\tb\r\n\x85", "a\tb\r\n\x85", []),
        ("a\0\x7fb", "ab", ["control_chars_stripped"]),
        ("a\n\0\n\nb", "a\n\nb", ["control_chars_stripped", "whitespace_normalized"]),
        ("a\r\n\r\n\r\nb", "a\r\n\r\n\r\nb", []),
    ],
)
def test_sanitizer_flags_only_what_it_changed(value, cleaned, flags):
    assert write_sanitizer.sanitize_write_content(value) == {
        "cleaned": cleaned,
        "was_sanitized": bool(flags),
        "flags": flags,
        "original_length": len(value),
        "cleaned_length": len(cleaned),
        "error": None,
    }


def test_sanitizer_truncates_and_logs(caplog):
    with caplog.at_level(logging.WARNING):
        content = write_sanitizer.sanitize_write_content("x" * 1_048_577)
    name = write_sanitizer.sanitize_write_name("a\n\n\n" + "x" * 300)
    assert (content["cleaned_length"], content["flags"]) == (1_048_576, ["truncated"])
    assert (name["cleaned_length"], name["flags"]) == (256, ["truncated"])
    assert "truncated" in caplog.text


def test_sanitizer_reports_empty_and_mistyped_values():
    empty, mistyped = (
        write_sanitizer.sanitize_write_name(" \0", "wing"),
        write_sanitizer.sanitize_write_content(7),
    )
    assert (empty["cleaned"], empty["was_sanitized"], empty["flags"]) == (
        "",
        True,
        ["control_chars_stripped"],
    )
    assert "wing is empty" in empty["error"]
    assert (mistyped["original_length"], mistyped["was_sanitized"]) == (0, False) and "content" in mistyped["error"]


def test_order_matters_exactly_where_a_swap_changes_the_output():
    rng = random.Random(3)
    for _ in range(300):
        data, names = messy_bytes(rng), random_pipeline(rng)
        trace = inspector.trace(data, names)
        swaps = ((n, [*names[:n], names[n + 1], names[n], *names[n + 2 :]]) for n in range(1, len(names) - 1))
        expected = [names[n] for n, swapped in swaps if inspector.trace(data, swapped).output != trace.output]
        assert [finding.stage for finding in trace.findings if finding.code == "order_matters"] == expected
