import html
import subprocess
import sys
import time
from pathlib import Path

import nbformat
import pytest
from nbconvert import HTMLExporter
from nbconvert.preprocessors import ExecutePreprocessor
from playwright.sync_api import expect

import inspector
from benchmarks.inputs import MIB, content
from inspector.html.report import report_html
from inspector.samples import sample_path
from inspector.testing import verify
from support import adapters
from support.browsing import evaluate, notebook

HOSTILE = '<script>window.ran = 1</script></style><img src="pic.png" onerror="window.ran = 1"> "q" $x$ \r\nend'


def test_static_displays_are_small_and_hold_no_script(cases):
    huge = inspector.trace(HOSTILE.encode() * 50_000)
    surrogate = inspector.trace(cases / "claude-code-lone-surrogate.jsonl")
    failed = inspector.trace(cases / "slack-null-text.json")
    for value in (huge, huge.stages[1], surrogate, failed, failed.stages[-1], verify(adapters.Lying, HOSTILE.encode())):
        page = value._repr_html_()
        assert len(page.encode()) < 100_000 and "<script" not in page and "<img" not in page and "$x$" not in page
        assert len(repr(value)) < 250
    assert "left out" in huge._repr_html_() and "CR before LF" in huge._repr_html_()


def test_python_can_set_and_observe_the_pipeline():
    widget, seen = inspector.widget(b" a \r\n b "), []
    widget.observe(lambda change: seen.append((change.new, widget.trace.output)), "pipeline")
    widget.pipeline = ["line_trim", str.upper]
    assert seen == [(["line_trim", str.upper], "A\nB")]
    with pytest.raises(inspector.InspectorError, match="did you mean"):
        widget.pipeline = ["line_trimm"]
    assert widget.pipeline == ["line_trim", str.upper]


def test_the_pipeline_can_be_edited_in_place_and_keeps_what_it_does_not_name():
    widget = inspector.widget(b" caf\xe9 \r\n", encoding="cp1252")
    widget.pipeline += [str.upper]
    assert widget.trace.output == "CAFÉ"
    stages = widget.pipeline
    stages.remove(str.upper)
    widget.pipeline = stages
    assert widget.trace.output == "café"
    widget.pipeline = ["utf8_replace_invalid", "line_trim"]
    assert widget.trace.output.startswith("café")


def test_hints_name_arguments_and_no_flags(write):
    path = write("a.md", b"first\n    caf\xe9 is indented, and long enough to be worth a drawer of its own\n")
    widget, click = inspector.widget(path), {"do": "dock_tab", "arguments": ["FINDINGS"]}
    widget.comm.handle_msg({"content": {"data": {"method": "custom", "content": click}}, "buffers": []})
    for shown in (str(widget.get_state()["_view"]), inspector.trace(path)._repr_html_()):
        words = html.unescape(shown).rpartition("</style>")[2]
        assert 'mode="projects" shows it' in words and 'encoding="cp1252"' in words and " --" not in words


def test_a_widget_on_opencode_says_that_no_mine_reads_it_so(cases):
    assert "as an adapter would" in inspector.widget(cases / "opencode-v2.db").get_state()["_view"]["parts"]["mine"]


def test_only_the_rows_in_view_cross():
    widget = inspector.widget(b"some words \r\n" * 800_000)
    assert "some words" in str(widget.get_state()["_view"]) and len(str(widget.get_state()["_view"])) < 30_000
    widget.close()


def test_the_example_notebook_runs_and_converts(tmp_path):
    example = nbformat.read(Path(__file__).parents[2] / "docs/example.ipynb", 4)
    ExecutePreprocessor(timeout=120).preprocess(example, {"metadata": {"path": tmp_path}})
    page, _ = HTMLExporter().from_notebook_node(example)
    assert 'class="ti-removed' in page and "conversations_tool_result_truncate" in page


def test_a_report_runs_nothing_and_loads_nothing(browser, cli, write, tmp_path):
    source = write("<img src=x onerror='window.ran=1'>.html", HOSTILE)
    assert (
        cli("report", source, "-o", "report.html", "--output", write("out", "<script>"), "-t", "line_trim").returncode
        == 1
    )
    # The page's own policy would block a script; without it, this tests the escaping.
    page, requests = browser.new_context(bypass_csp=True).new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "report.html").as_uri())
    assert set(requests) <= {page.url}
    assert (page.evaluate("window.ran"), page.locator("script, img").count()) == (None, 0)
    for shown in (source.name, "<script>window.ran", "violation", "contains the source's text", "inspector report"):
        expect(page.locator("body")).to_contain_text(shown)
    assert page.locator('[title="1 line_trim: whitespace at the end of a line"]').count()


def test_a_chats_report_and_display_show_its_conversation(browser, cases):
    trace, page = inspector.trace(cases / "claude-code-queued-prompt.jsonl"), browser.new_page()
    for shown in (report_html(trace), trace._repr_html_()):
        page.set_content(shown)
        removed = page.locator(".ti-diff").first.locator(".ti-removed:has(del)")
        expect(removed).to_have_text("Keep the backups")
        assert "conversations_read" in removed.get_attribute("title")


def test_the_widget_in_jupyterlab(browser, write, tmp_path):
    write("a.txt", "😀😀 emoji\xa0\r\n" + HOSTILE)
    cells = [
        "import inspector\nw = inspector.widget('a.txt'); w",
        f"other = inspector.widget({str(sample_path('chatgpt.json'))!r}); other",
        "w.trace",
    ]
    with notebook(browser, tmp_path, cells) as page:
        first, second = (page.locator(".ti-live").nth(n) for n in (0, 1))
        steps = first.locator(".ti-step")
        expect(second).to_contain_text("Night trains")

        first.locator(".ti-removed", has_text="NBSP").click()
        expect(first.locator(".ti-detail")).to_contain_text("removed by stage 3 line_trim")
        expect(first.locator(".ti-detail")).to_contain_text("NO-BREAK SPACE")

        steps.nth(2).locator("input").click()
        expect(steps.nth(2)).to_contain_text("off")
        assert evaluate(page, "'line_trim' in w.pipeline") == "False"

        steps.nth(4).drag_to(steps.nth(1))
        expect(steps.nth(1)).to_contain_text("whitespace_trim")
        assert evaluate(page, "w.pipeline[1]") == "'whitespace_trim'"

        first.locator(".ti-steps").press("Shift+ArrowUp")
        expect(first.get_by_role("alert")).to_contain_text("can only be first")
        first.locator(".ti-steps").press("u")
        expect(steps.nth(4)).to_contain_text("whitespace_trim")

        first.get_by_label("Search every stage").fill(r"\r")
        first.get_by_label("Search every stage").press("Enter")
        expect(first.locator(".ti-list")).to_contain_text("removed by newline_normalize")

        first.get_by_label("Add a transform").select_option("blank_line_drop")
        expect(first.locator(".ti-steps")).to_contain_text("blank_line_drop")
        evaluate(page, "setattr(w, 'pipeline', [str.upper])")
        expect(first.locator(".ti-rows")).to_contain_text("EMOJI")

        second.get_by_label("Item", exact=True).select_option(label="Bread")
        expect(second).to_contain_text("dough")
        expect(second.locator(".ti-head")).to_contain_text("Conversation")
        second.get_by_text("Overnight").click()
        expect(second.locator(".ti-detail")).to_contain_text("raw offset")
        second.get_by_role("tab", name="Diff").click()
        expect(second.locator(".ti-head")).to_contain_text("raw bytes")
        expect(first.get_by_role("tab", name="Conversation")).to_be_hidden()
        assert evaluate(page, "len(other.pipeline), len(w.pipeline)") == "(13, 1)"
        assert page.evaluate("window.ran") is None and page.locator(".ti mjx-container, .ti img").count() == 0


def shown(widget, words):
    """Whether the widget comes to show some words, once its background work is done."""
    for _ in range(1200):
        if words in html.unescape(str(widget.get_state()["_view"]["parts"])):
            return True
        time.sleep(0.05)
    return False


def test_a_large_chats_trace_is_whole_once_the_background_is_done(write):
    path = write("a.jsonl", content("transcript", MIB + MIB // 8))
    widget, direct = inspector.widget(path, mode="convos"), inspector.trace(path, mode="convos")
    assert shown(widget, f"{len(direct.drawers):,} drawers")
    assert widget.trace.output == direct.output and widget.trace.drawers == direct.drawers
    assert widget.trace.why("cache the", limit=3) == direct.why("cache the", limit=3) != []
    assert widget.trace.ledger == direct.ledger and widget.trace.findings == direct.findings
    widget.close()


def test_a_script_that_makes_a_widget_of_a_large_chat_ends(write):
    path = write("a.jsonl", content("transcript", 2 * MIB))
    script = (
        "import inspector, sys, threading, time\n"
        "w = inspector.widget(sys.argv[1])\n"
        "while threading.active_count() > 1: time.sleep(0.05)"
    )
    done = subprocess.run([sys.executable, "-c", script, path], capture_output=True, timeout=40)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt])
def test_setting_the_same_pipeline_runs_a_mended_function_again(error):
    def helper(text):
        raise error

    widget = inspector.widget(b"words", [lambda text: helper(text)])
    assert shown(widget, error.__name__)
    helper = str.upper  # noqa: F811
    widget.pipeline = widget.pipeline
    assert shown(widget, "WORDS")


def test_a_widget_on_a_chat_in_which_nobody_speaks(cases):
    assert shown(inspector.widget(cases / "claude-code-no-turns.jsonl"), "No turn could be")
