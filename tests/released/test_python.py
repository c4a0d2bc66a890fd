import inspect
import json
from importlib import import_module
from pathlib import Path

import pytest

import inspector
from inspector import testing
from inspector.core import transforms, write_sanitizer
from inspector.samples import sample_path

OUTPUTS = json.loads(Path(__file__).with_name("outputs.json").read_text(encoding="utf-8"))
TRACE_ARGUMENTS = "source transforms=None * preset=None recipe=None item=None encoding=None load=()"
NAMES = {
    "inspector": "InspectorError Trace __version__ scan trace widget",
    "inspector.testing": "Verification assert_conforms verify",
    "inspector.samples": "sample_path",
    "inspector.core.write_sanitizer": "MAX_CONTENT_LENGTH MAX_NAME_LENGTH sanitize_write_content sanitize_write_name",
    "inspector.core.transforms": """
        RESERVED_TRANSFORMATIONS Transformation get_transformation
        utf8_replace_invalid newline_normalize line_trim whitespace_collapse_internal blank_line_drop line_join_spaces
        whitespace_trim strip_tool_chrome tool_result_truncate tool_result_omitted spellcheck_user synthesized_marker
        speaker_role_assignment write_sanitizer
        opencode_extract_text_parts opencode_skip_tool_echo opencode_skip_file_injection opencode_role_coerce
        opencode_same_role_merge opencode_format_exchange
        conversations_strip_bom conversations_read conversations_tool_result_omitted conversations_tool_result_truncate
        conversations_tool_call_shorten conversations_speaker_role_assignment conversations_synthesized_marker
        conversations_join_blocks conversations_strip_tool_chrome conversations_merge_turns
        conversations_spellcheck_user conversations_format_transcript""",
}


def lacking(value, names):
    return [name for name in names.split() if not hasattr(value, name)]


@pytest.mark.parametrize("module", NAMES)
def test_names(module):
    assert lacking(import_module(module), NAMES[module]) == []


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        (inspector.trace, TRACE_ARGUMENTS),
        (inspector.widget, TRACE_ARGUMENTS),
        (inspector.scan, "paths transforms=None * preset=None include=() exclude=() sample=None seed=0 executor=None"),
        (inspector.Trace.why, "self text * ignore_case=False limit=None"),
        (testing.verify, "adapter source * item=None strict=False references=None budget=10.0"),
        (testing.assert_conforms, "adapter source *"),
        (write_sanitizer.sanitize_write_content, "value *"),
        (write_sanitizer.sanitize_write_name, "value field_name='name' *"),
        (transforms.get_transformation, "name *"),
        (sample_path, "name *"),
    ],
)
def test_arguments(function, arguments):
    positional, by_name = (part.split() for part in arguments.split("*"))
    parameters = inspect.signature(function).parameters.values()
    offered = [p.name if p.default is p.empty else f"{p.name}={p.default!r}" for p in parameters]
    assert offered[: len(positional)] == positional and set(by_name) <= set(offered)


@pytest.mark.parametrize("name", OUTPUTS)
def test_the_default_output_of_trace(name):
    trace, expected = inspector.trace(name), OUTPUTS[name]
    assert (trace.output, trace.format, trace.preset) == (expected["output"], expected["format"], expected["preset"])
    assert [[stage.name, stage.removed, stage.added] for stage in trace.stages] == expected["stages"]


def test_a_trace_and_its_parts():
    trace = inspector.trace(b" caf\xe9 \r\n", ["utf8_replace_invalid", "line_trim", str.upper])
    assert isinstance(trace, inspector.Trace) and (trace.output, trace.error) == ("CAF\ufffd\n", None)
    assert trace.sanitizer.keys() == {"cleaned", "was_sanitized", "flags", "original_length", "cleaned_length", "error"}
    assert lacking(trace.stages[0], "name output changed removed added exact sanitizer_flags error") == []
    assert lacking(trace.findings[0], "code severity message stage raw_offset line count as_json") == []
    assert lacking(trace.why("caf")[0], "fate stage reason raw_offset line context as_json") == []
    assert "line_trim" in trace._repr_html_() and "line_trim" in trace.stages[1]._repr_html_()
    with pytest.raises(inspector.InspectorError):
        inspector.trace("absent.txt")


def test_a_recipe_of_version_1():
    assert inspector.trace(b" a \n b", recipe="recipe.json").output == "a \n b"


def test_scan():
    (entry,) = inspector.scan(["cp1252.txt"])
    assert lacking(entry, "path item format severity findings sanitizer_flags lost removed error skipped") == []
    assert (entry.severity, entry.skipped) == ("warning", None)


def test_verify():
    result = testing.verify("notes_adapter.py:NotesAdapter", "notes.md")
    assert isinstance(result, testing.Verification) and "newline_normalize" in result._repr_html_()
    assert (result.conforms, result.verdict, result.undeclared) == (False, "violation", ["newline_normalize"])
    names = "declared ordered order not_applied unknown repair alternatives other_orders_differ closest gave_up error"
    assert lacking(result, names + " explanation items") == []
    assert lacking(result.items[0], "source_file verdict chunks overlap trimmed missing differences") == []
    with pytest.raises(AssertionError, match="newline_normalize"):
        testing.assert_conforms("notes_adapter.py:NotesAdapter", "notes.md", strict=False)


def test_the_widget():
    widget, seen = inspector.widget("notes.md"), []
    assert list(widget.pipeline) == [name for name, _, _ in OUTPUTS["notes.md"]["stages"]]
    widget.observe(lambda _: seen.append(widget.trace.output), "pipeline")
    widget.pipeline = [*widget.pipeline, str.upper]
    assert seen == [OUTPUTS["notes.md"]["output"].upper()]
    assert isinstance(widget.trace, inspector.Trace) and "upper" in widget.trace._repr_html_()
    widget.close()


def test_the_samples():
    names = ("notes.md", "invisibles.txt", "opencode.tsv", "claude-code.jsonl", "chatgpt.json", "slack.json")
    assert all(sample_path(name).is_file() for name in names)
