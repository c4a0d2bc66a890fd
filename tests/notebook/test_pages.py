"""Reports, summaries and static displays, as a browser shows them."""

import html
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbconvert import HTMLExporter
from playwright.sync_api import expect

import inspector
from inspector.html.report import report_html
from inspector.samples import sample_path
from support import adapters
from support.browsing import saved_notebook

FAR_APART = b"plain words \r\n" * 4000 + b"caf\xe9 au lait\n" + b"more words \r\n" * 4000 + b"na\xefve\n"
MANY_LOSSES = "".join(
    json.dumps({"type": role, "message": {"content": f"Turn {number} says this\nCURRENT TIME: is lost"}}) + "\n"
    for number, role in enumerate(["user", "assistant"] * 30)
)


@pytest.fixture(scope="module")
def tab(browser):
    """One tab for all the reports, since a new one costs more than most of these tests."""
    return browser.new_page()


@pytest.fixture
def report(cli, tab, tmp_path):
    def open_report(*arguments, width=1200):
        cli("report", *arguments, "-o", "report.html")
        tab.set_viewport_size({"width": width, "height": 800})
        tab.goto((tmp_path / "report.html").as_uri())
        return tab

    return open_report


def target_row(page):
    """Find the row that a link has led to. Playwright's own `:has` takes seconds on a long page."""
    return page.locator(".ti-row > :target").locator("..")


def test_the_first_screen_says_what_is_lost_and_what_to_do(report):
    page = report(sample_path("claude-code.jsonl"))
    for words in ("would be lost", "Do not delete the cache", "What to do"):
        expect(page.get_by_text(words).first).to_be_in_viewport()
    expect(page.locator("table").first).to_be_hidden()


def test_each_link_leads_to_its_place_however_far_down(report, write):
    page = report(write("long.txt", FAR_APART))
    page.locator("summary", has_text="1 note").click()
    links = page.locator(".ti-finding", has_text="invalid_utf8").locator("a")
    assert links.all_inner_texts() == ["line 4,001", "line 8,002"]
    for link, words in zip(links.all(), ("au lait", "ve"), strict=True):
        link.click()
        expect(target_row(page)).to_contain_text(words)
        expect(target_row(page)).to_be_in_viewport()


def test_it_says_how_to_see_the_places_past_its_limit(report, write):
    expect(report(write("a.jsonl", MANY_LOSSES)).get_by_text("and 10 more").first).to_contain_text("--losses")


def test_places_on_one_line_are_told_apart(report, write):
    page = report(write("a.txt", b"plain words, and a token " + b" and ".join([b"ghp" + b"_" + b"a1" * 18] * 2)))
    assert page.locator(".ti-finding a").all_inner_texts() == ["place 1", "place 2"]


@pytest.mark.parametrize(
    ("name", "options", "said"),
    [
        ("opencode-v2.db", {}, "as an adapter would"),
        ("claude-code-queued-prompt.jsonl", {"preset": "text"}, "The preset text replaced"),
        ("cp1252.txt", {"transforms": ["line_trim", str.upper], "encoding": "cp1252"}, "A custom pipeline replaced"),
    ],
)
def test_no_all_clear_is_given_for_a_pipeline_that_is_not_mempalaces(name, options, said, cases):
    first_screen = html.unescape(report_html(inspector.trace(cases / name, **options))).partition("<details>")[0]
    assert said in first_screen and "No loss needs attention" not in first_screen


def test_every_link_of_every_case_has_a_target(cases):
    linked = 0
    for path in sorted([*cases.glob("*.jsonl"), *cases.glob("*.txt"), *cases.glob("slack*")]):
        page = report_html(inspector.trace(path, mode="convos"))
        links = set(re.findall('href="#(.*?)"', page))
        assert links <= set(re.findall('id="(.*?)"', page)), path.name
        linked += len(links)
    assert linked > 20


def test_it_reads_on_a_phone(report, write):
    page = report(write("a.txt", b"one \r\ntwo\0\x1b\xff\n"), width=390)
    assert {"CR", "NUL", "ESC"} <= set(page.locator(".ti-diff kbd").all_text_contents())
    assert not re.search("[\u2400-\u2421]", page.locator("body").text_content())
    for summary in page.locator("summary").all():
        summary.click()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert "" not in page.locator("td:visible").all_inner_texts()  # it would show a heading with no value
    assert page.locator('td[data-label="reason"]').first.bounding_box()["width"] > 250


def test_it_reads_on_paper(report, write, browser, request):
    if browser.browser_type.name == "firefox":
        pytest.skip("Firefox cannot be told to lay out a page for print")
    page = report(write("a.txt", b"one \r\ntwo\0\x1b\xff\n"))
    page.emulate_media(media="print")
    request.addfinalizer(lambda: page.emulate_media(media="screen"))
    assert page.locator("table").first.evaluate("table => table.checkVisibility()")
    assert page.locator("del").first.evaluate("one => getComputedStyle(one).textDecorationLine") == "line-through"


@pytest.mark.parametrize(
    "arguments",
    [
        ["my chat.jsonl"],
        ["bundle.json", "--item", "bread"],
        ["it's $big.txt"],
        ["many.jsonl"],
        ["long.txt", "--load", "mine.py", "-t", "utf8_replace_invalid,shout"],
    ],
)
def test_its_commands_run_as_printed_from_any_folder(arguments, cli, write, tmp_path):
    write("my chat.jsonl", sample_path("claude-code.jsonl").read_bytes())
    write("bundle.json", sample_path("chatgpt.json").read_bytes())
    write("long.txt", FAR_APART)
    write("it's $big.txt", FAR_APART)
    write("many.jsonl", MANY_LOSSES)
    write("mine.py", "def shout(text):\n    return text.replace('w', 'W')\n")
    cli("report", *arguments, "-o", "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert ("SHA-256 of the item" in page) == ("--item" in arguments)
    assert not re.search("`(inspector|iconv)", page)
    commands = re.findall("<(?:pre|code)>(inspector .*?)</(?:pre|code)>", page)
    elsewhere = write("elsewhere/.keep", "").parent
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for command in commands:
        line = html.unescape(re.sub("<.*?>", "", command))
        done = subprocess.run(line, shell=True, cwd=elsewhere, env=os.environ | path, capture_output=True)
        assert done.returncode == 0, (line, done.stderr)
    assert (elsewhere / "report.html").read_text(encoding="utf-8") == page


@pytest.mark.parametrize("source", ["folder/a.txt", "folder"])
def test_a_crashed_adapter_is_reported_as_that_and_no_more(source, report, write):
    write("folder/a.txt", "words!")
    said = report(source, "--adapter", f"{adapters.__file__}:Crashing").locator("body").text_content()
    assert "violation" in said and "Traceback" in said and "sanitizer" not in said


@pytest.mark.parametrize(
    "content",
    [
        b"connect to postgres://bob:Z\xfcrichHunter9@db.internal/x",
        rb'{"type": "user", "message": {"content": "postgres://bob:Z\u00fcrichHunter9@db.internal/x"}}',
        rb'{"type": "assistant", "message": {"content": [{"type": "thinking", "thinking": "x:\/\/b:Hunter9@db"}]}}',
        b"-----BEGIN PRIVATE KEY-----\n" + b"MIIEvQIBADANBgkq" * 4 + b"\nHunter9=\n-----END PRIVATE KEY-----\n",
    ],
)
def test_a_secret_is_masked_however_the_source_spells_it(content):
    page = report_html(inspector.trace(content))
    assert "Hunter9" not in page and "*******" in page


def test_a_secret_is_masked_in_a_title_and_in_an_error(write):
    token = "ghp_" + "Hunter9Zed" * 4
    assert "Hunter9" not in report_html(inspector.trace(write(f"{token}.txt", "words"))).partition("<style>")[0]
    assert "Hunter9" not in report_html(inspector.trace(token.encode(), [int]))


def cell_that_shows(trace):
    output = nbformat.v4.new_output("display_data", {"text/html": trace._repr_html_()})
    return nbformat.v4.new_code_cell("trace", outputs=[output])


def test_a_static_display_keeps_its_indents_through_nbconvert(browser):
    trace = inspector.trace(b"def f():\r\n    if x:\r\n        pass\r\n", ["utf8_replace_invalid", "newline_normalize"])
    cell = cell_that_shows(trace)
    page = browser.new_context(offline=True).new_page()
    page.set_content(HTMLExporter().from_notebook_node(nbformat.v4.new_notebook(cells=[cell]))[0])
    assert re.search("[ ·]{8}pass", page.locator(".ti-diff").text_content())


def test_a_static_display_reads_in_a_notebook_that_is_not_trusted(browser, tmp_path):
    trace = inspector.trace(b"one \r\n    two\n", ["utf8_replace_invalid", "newline_normalize"])
    with saved_notebook(browser, tmp_path, [cell_that_shows(trace)]) as page:
        diff = page.locator(".jp-RenderedHTML pre")
        lines = diff.inner_text().split("\n")
        assert page.locator(".jp-RenderedHTML style").count() == 0
        assert [re.search("[-+]", line)[0] for line in lines if "one" in line] == ["-", "+"]
        assert any(re.search("[ ·]{4}two", line) for line in lines)
        assert diff.locator("del").all_inner_texts() == ["CR"]
        assert diff.get_by_text("CR").evaluate("one => getComputedStyle(one).textDecorationLine") == "line-through"


def test_a_summary_says_each_thing_once_and_fits_a_small_window(tab, cli, write, cases, tmp_path):
    write("folder/damaged.db", b"SQLite format 3\0" + b"x" * 200)
    write("folder/a-chat-with-a-name-as-long-as-real-ones-are.jsonl", (cases / "claude-code-rewind.jsonl").read_bytes())
    cli("scan", "folder", "--summary", "s.html")
    tab.set_viewport_size({"width": 800, "height": 800})
    tab.goto((tmp_path / "s.html").as_uri())
    assert tab.locator(".ti-finding", has_text="damaged.db").inner_text().count("is corrupt") == 1
    assert tab.evaluate("document.documentElement.scrollWidth") <= 800
    assert tab.locator("p", has_text="An abandoned branch").bounding_box()["width"] > 700


def test_a_summary_says_what_its_run_left_out(cli, write, tmp_path):
    for name in ("a.md", "b.md", "c.md"):
        write(f"folder/{name}", "enough words for a drawer, and then some more of them to be sure")
    write("folder/short.md", "few")
    write("folder/image.png", b"\x89PNG\0\0")
    for name in ("s.md", "s.html"):
        cli(
            "scan",
            "folder",
            "--sample",
            "2",
            "-t",
            "line_trim",
            "--mode=projects",
            "--chunk-size=60",
            "--summary",
            name,
        )
        summary = (tmp_path / name).read_text(encoding="utf-8")
        assert all(
            words in summary for words in ("sample of 2", "custom pipeline", "chunk size 60", "quotes the sources")
        )
        cli("scan", "folder", "--summary", name)
        summary = (tmp_path / name).read_text(encoding="utf-8")
        assert all(words in summary for words in ("Files with no drawer", "short.md", "image.png"))
        assert "sample" not in summary and "custom" not in summary


def chat_with_a_tool(result):
    call = {
        "type": "tool_use",
        "id": "1",
        "name": "mcp__warehouse__query_the_orders_table",
        "input": {"sql": "all " * 30},
    }
    answer = {"type": "tool_result", "tool_use_id": "1", "content": result}
    turns = [("user", "Look it up"), ("assistant", [call]), ("user", [answer]), ("assistant", "There it is.")]
    return "\n".join(json.dumps({"type": role, "message": {"content": said}}) for role, said in turns)


CLIPPED = """() => [...document.querySelectorAll('.ti-diff *')]
    .filter((one) => one.textContent.trim() && (one.getBoundingClientRect().right > innerWidth
        || (getComputedStyle(one).display !== 'inline' && one.scrollWidth > one.clientWidth + 1)))
    .map((one) => one.textContent)"""


def test_no_text_of_a_chat_is_clipped_on_a_phone(report, write):
    page = report(write("a.jsonl", chat_with_a_tool("row " * 900)), width=375)
    assert page.evaluate(CLIPPED) == []
    assert min(one.bounding_box()["width"] for one in page.locator(".ti-turn .ti-half").all()) > 250


def test_a_link_into_a_tools_result_shows_the_place(report, write):
    page = report(write("a.jsonl", chat_with_a_tool("row\n" * 90 + "the spoiled \0 row\n" + "row\n" * 9)))
    page.locator(".ti-finding", has_text="unsafe_character").locator("a").click()
    expect(target_row(page)).to_contain_text("the spoiled")


@pytest.mark.parametrize("template", ["lab", "classic"])
def test_a_static_display_reads_after_nbconverts_sanitizer(template, browser, cases):
    cells = [cell_that_shows(inspector.trace(cases / "claude-code-slash-command.jsonl"))]
    exporter = HTMLExporter(template_name=template, sanitize_html=True)
    page = browser.new_context(offline=True).new_page()
    page.set_content(exporter.from_notebook_node(nbformat.v4.new_notebook(cells=cells))[0])
    shown = page.locator(".ti").inner_text()
    assert "conversations_read" in shown and not re.search(r"color-mix|</?(style|p|th|thead|details)\b|class=", shown)


ROWS_ADAPTER = """
from pathlib import Path
from mempalace.sources import *

class Rows(BaseSourceAdapter):
    name = "rows"
    def ingest(self, *, source, palace):
        for number, row in enumerate(Path(source.local_path).read_text().splitlines()[:-1]):
            yield DrawerRecord(row, f"{source.local_path}#{number}", 0, metadata={"wing": "<b>w", "row": row})
    def describe_schema(self):
        return AdapterSchema(fields={}, version="1")
"""


def test_an_adapters_page_has_its_verdict_its_records_and_the_words_that_it_loses(report, write):
    kept, lost = "ghp_" + "Hunter9Zed" * 4, "ghp_" + "Hunter9Abc" * 4
    rows = f"Alice has {kept}\n" + "".join(f"Bob reviews plan {n}.\n" for n in range(60)) + f"The door code is {lost}\n"
    page = report(write("rows.txt", rows), "--adapter", write("rows.py", ROWS_ADAPTER), width=400)
    expect(page.locator(".ti-outcome")).to_have_text("words are lost, and the declaration is not checked")
    assert "The door code" in "".join(page.locator("del").all_text_contents())
    said = page.locator("body").text_content()
    assert "rows.txt#0 · chunk_index 0 · wing <b>w · no room" in said and "row: 'Bob reviews plan 0.'" in said
    assert "Its 61 drawers50 are shown" in said and "Hunter9" not in page.content()
    assert page.evaluate("document.documentElement.scrollWidth") <= 400
