"""The widget in a real notebook, under a user's hands."""

import shutil
import zipfile

import pytest
from playwright.sync_api import expect

from inspector.samples import sample_path
from support.browsing import evaluate, notebook

CELLS = "jupyterapp.shell.currentWidget.content.widgets.map(({model}) => [model.type, model.sharedModel.source])"
KERNEL = "jupyterapp.shell.currentWidget.sessionContext.session.kernel"
BUSY_UNTIL_FREED = "import os, time\nwhile not os.path.exists('free'): time.sleep(0.05)"
LINES = "".join(f"line {number} with a needle \r\n" for number in range(400))


def search(widget, text):
    widget.get_by_label("Search every stage").fill(text)
    widget.get_by_label("Search every stage").press("Enter")


@pytest.mark.parametrize("program", ["jupyterlab", "notebook"])
def test_keys_work_wherever_the_focus_is_and_never_reach_the_notebook(program, browser, write, tmp_path):
    write("a.txt", "one needle \r\ntwo  \r\n")
    with notebook(browser, tmp_path, ["import inspector\nw = inspector.widget('a.txt'); w"], program=program) as page:
        widget = page.locator(".ti-live")
        hex_button = widget.get_by_role("button", name="Hex")
        search(widget, "needle")
        expect(widget.locator(".ti-match-count")).to_have_text("1 match")
        cells = page.evaluate(CELLS)
        controls = widget.locator(
            ":is(button, select, summary, input, [tabindex]):visible:enabled, .ti-diff, .ti-steps"
        )
        number = 0
        while number < controls.count():  # `d` is our key too, and takes a step's controls away
            controls.nth(number).focus()
            for key in "xxddm":
                page.keyboard.press(key)
            assert page.evaluate(CELLS) == cells, number
            number += 1
        assert number > 12
        widget.locator(".ti-header").click()
        page.keyboard.type("xxddm")
        assert page.evaluate(CELLS) == cells

        widget.get_by_role("tab", name="Diff").click()
        hex_button.click()
        expect(hex_button).to_have_attribute("aria-pressed", "true")
        page.keyboard.press("x")
        expect(hex_button).to_have_attribute("aria-pressed", "false")
        page.keyboard.press("p")
        expect(widget.get_by_label("Preset")).to_be_focused()


def test_a_stopped_kernel_is_noticed_before_any_click(browser, tmp_path):
    with notebook(browser, tmp_path, ["import inspector\ninspector.widget(b'words ')"], program="notebook") as page:
        widget = page.locator(".ti-live")
        expect(widget).to_contain_text("words")
        page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
        expect(widget.get_by_role("status")).to_contain_text("run the cell again")


def test_controls_show_only_what_python_has(browser, write, tmp_path):
    write("a.txt", LINES)
    cells = ["import inspector\nw = inspector.widget('a.txt'); w", "def broken(text):\n    return 1 / 0"]
    with notebook(browser, tmp_path, cells) as page:
        widget = page.locator(".ti-live")
        steps, status = widget.locator(".ti-step"), widget.get_by_role("status")
        expect(steps.first).to_be_visible()
        count = steps.count()
        steps.nth(3).get_by_title("Remove").dblclick()
        expect(steps).to_have_count(count - 1)

        steps.nth(2).locator("input").click()
        expect(steps.nth(2)).to_contain_text("off")
        evaluate(page, "setattr(w, 'pipeline', [*w.pipeline, broken])")
        expect(widget.get_by_role("alert")).to_contain_text("ZeroDivisionError")
        assert "\n    return 1 / 0" in widget.get_by_role("alert").inner_text()
        assert steps.count() == count and "off" in steps.nth(2).inner_text()

        steps.first.locator("input").click()
        expect(steps.first).to_contain_text("off")
        widget.locator(".ti-steps").press("Shift+ArrowDown")
        expect(steps.nth(1)).to_contain_text("utf8_replace_invalid")
        steps.nth(1).locator("input").click()
        expect(widget.get_by_role("alert")).to_contain_text("can only be first")
        expect(steps.nth(1).locator("input")).not_to_be_checked()

        page.evaluate(f"code => void {KERNEL}.requestExecute({{code}})", BUSY_UNTIL_FREED)
        steps.nth(2).locator("input").click()
        expect(status).to_contain_text("Waiting for the kernel")
        expect(steps.nth(2).locator("input")).not_to_be_checked()
        search(widget, "absent")
        write("free", "")
        expect(widget.locator(".ti-match-count")).to_contain_text("no match")
        expect(steps.nth(2).locator("input")).to_be_checked()
        expect(status).to_have_text("")

        page.evaluate(f"{KERNEL}.restart()")
        steps.nth(2).locator("input").click()
        expect(status).to_contain_text("run the cell again")
        expect(steps.nth(2).locator("input")).to_be_checked()


def test_a_slow_function_holds_up_no_other_widget_and_can_be_cancelled(browser, tmp_path):
    cells = [
        "import inspector, threading\nnever = threading.Event()\nw = inspector.widget(b'slow '); w",
        "other = inspector.widget(b'quick '); other",
    ]
    with notebook(browser, tmp_path, cells) as page:
        first, second = (page.locator(".ti-live").nth(n) for n in (0, 1))
        expect(second).to_contain_text("quick")
        evaluate(page, "setattr(w, 'pipeline', [lambda text: never.wait(600) or text])")
        expect(first.get_by_role("button", name="Cancel")).to_be_visible()
        evaluate(page, "setattr(other, 'pipeline', [str.upper])")
        expect(second.locator(".ti-rows")).to_contain_text("QUICK")
        first.locator(".ti-steps").press("Escape")
        expect(first).to_contain_text("cancelled")
        evaluate(page, "setattr(w, 'pipeline', [str.upper])")
        expect(first.locator(".ti-rows")).to_contain_text("SLOW")


def test_searching_scrolling_picking_and_narrow_screens(browser, write, cases, tmp_path):
    write("folder/a.txt", LINES)
    shutil.copy(cases / "opencode-v1-multiline.db", tmp_path / "folder/b.db")
    with zipfile.ZipFile(tmp_path / "folder/c.zip", "w") as archive:
        archive.write(sample_path("chatgpt.json"), "conversations.json")
    with notebook(browser, tmp_path, ["import inspector\nw = inspector.widget('folder'); w"]) as page:
        widget = page.locator(".ti-live")
        rows, picker = widget.locator(".ti-rows"), widget.get_by_label("Item", exact=True)
        search(widget, "absent")
        expect(widget.locator(".ti-match-count")).to_contain_text("no match")
        search(widget, "Line 399 with needles")
        expect(widget.locator(".ti-match-count")).to_contain_text("near match")
        expect(widget.locator(".ti-list")).to_contain_text("near: kept (line 400")
        search(widget, "needle")
        expect(widget.locator(".ti-match-count")).to_contain_text("the first 200")
        assert "".join(rows.locator(".ti-selected, .ti-cursor").all_inner_texts()) == "needle"
        box, matches = (widget.locator(part).bounding_box() for part in (".ti-search", ".ti-list"))
        assert matches["y"] - box["y"] < 60

        widget.get_by_label("Mode of the mine").select_option("projects")
        widget.get_by_role("tab", name="Drawers").click()
        expect(rows).to_contain_text("▾ drawer 0")
        page.keyboard.press("n")
        expect(rows).to_contain_text("▾ drawer 1")
        widget.get_by_role("tab", name="Ledger").click()
        expect(widget.locator(".ti-dock")).to_contain_text("characters in")
        widget.get_by_role("tab", name="Diff").click()
        widget.get_by_role("button", name="Undo").click()
        expect(widget.get_by_label("Mode of the mine")).to_have_value("none")

        rows.click()
        for _ in range(32):
            page.mouse.wheel(0, 3)
        expect(rows.locator(".ti-row").first).to_contain_text("line 5 ")

        widget.locator(".ti-step").nth(2).locator("input").click()
        picker.select_option(label="b.db")
        expect(rows).not_to_contain_text("needle")
        expect(widget.get_by_role("alert")).to_contain_text("undo brings back")
        picker.select_option(label="c.zip")
        picker.select_option(label="c.zip › Bread")
        expect(rows).to_contain_text("dough")

        for width in (800, 420):
            page.set_viewport_size({"width": width, "height": 1700})
            expect(rows).to_contain_text("dough")
            names = widget.locator(".ti-step-name")
            assert not any(names.evaluate_all("all => all.map(one => one.scrollWidth > one.clientWidth)"))
            assert rows.bounding_box()["width"] > width / 2


def test_menus_take_no_keys_by_surprise_and_a_reload_keeps_what_was_typed(browser, write, tmp_path):
    for name in ("a.txt", "d.txt"):
        write(f"folder/{name}", f"a needle in {name} \r\n")
    with notebook(browser, tmp_path, ["import inspector\nw = inspector.widget('folder'); w"]) as page:
        widget = page.locator(".ti-live")
        steps, picker = widget.locator(".ti-step"), widget.get_by_label("Item", exact=True)
        for menu, choice in (("Preset", "filesystem"), ("Add a transform", "line_trim")):
            widget.get_by_label(menu).focus()
            widget.get_by_label(menu).select_option(choice)
            expect(widget.locator(".ti-steps")).to_be_focused()
            page.keyboard.press("ArrowDown")
        expect(steps).to_have_count(4)
        picker.press("d")
        expect(widget.locator(".ti-header")).to_contain_text("d.txt")
        assert evaluate(page, "w.pipeline") == "['utf8_replace_invalid', 'whitespace_trim', 'line_trim']"

        search(widget, "needle")
        widget.get_by_label("Filter items").fill("D.t")
        expect(widget.locator(".ti-item-count")).to_have_text("1 item")
        assert "widget-view" not in (tmp_path / "n.ipynb").read_text()
        widget.locator(".ti-steps").press("Control+s")
        page.wait_for_function("!jupyterapp.shell.currentWidget.context.model.dirty")
        assert "widget-view" in (tmp_path / "n.ipynb").read_text()

        page.reload()
        expect(widget.get_by_label("Search every stage")).to_have_value("needle")
        expect(widget.get_by_label("Filter items")).to_have_value("D.t")
        expect(widget.get_by_role("status")).to_have_text("")

        page.mouse.move(0, 0)
        page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
        expect(widget.get_by_role("status")).to_contain_text("Disconnected")
