"""The lessons. Each sets a task, which is checked by running the learner's pipeline."""

from typing import NamedTuple

from inspector.core.mining.settings import Mine, Sizes
from inspector.core.runs.pipeline import Pipeline, Step
from inspector.core.sources.source import Source
from inspector.core.trace import Trace
from inspector.core.transforms.catalogue import Catalogue
from inspector.view.text.glyphs import printable
from inspector.view.text.wording import StyledText


class Lesson(NamedTuple):
    """In `start`, a name that begins with a minus is off."""

    title: str
    teaching: str
    task: str
    hint: str
    data: bytes
    start: str
    goal: str
    format: str = "text"
    mine: Mine | None = None  # with one, some drawer must hold the goal
    as_conversation: bool = False
    in_folder: bool = False  # the goal is the name of a file, which the learner must find in the sample folder

    def source(self) -> Source:
        return Source(f"lesson: {self.title}", self.data, self.format)

    def pipeline(self) -> Pipeline:
        catalogue = Catalogue()
        return Pipeline(
            tuple(Step(catalogue.resolve(name.lstrip("-")), name[0] != "-") for name in self.start.split()), self.mine
        )

    def solved_by(self, trace: Trace) -> bool:
        if self.in_folder:
            return trace.source.name == self.goal
        if trace.source.data != self.data:
            return False
        return (
            any(self.goal in text for text in trace.drawer_contents or ()) if self.mine else trace.output == self.goal
        )


LESSONS = (
    Lesson(
        "Bytes and text",
        "A file is bytes, and a drawer holds text. This one has the byte E9, which is not UTF-8, so decoding fails.",
        "Get any text at all out of it.",
        "Select utf8_replace_invalid with the arrow keys, and press Space. Then press x to see the bytes.",
        b"caf\xe9 au lait",
        "-utf8_replace_invalid whitespace_trim",
        "caf\ufffd au lait",
    ),
    Lesson(
        "Line ends",
        "Windows ends a line with CR LF (␍↵), old Macs with CR, and Unix with LF. MemPalace's lines end at LF only.",
        "Make every line end in a single LF.",
        "Press a, type newline and press Enter.",
        b"one\r\ntwo\rthree\n",
        "utf8_replace_invalid",
        "one\ntwo\nthree\n",
    ),
    Lesson(
        "Three trims: the ends",
        "whitespace_trim strips the ends of the text, line_trim the ends of each line, and "
        "whitespace_collapse_internal the blank lines between.",
        "Trim around this code, and keep its indentation.",
        "line_trim is the one that takes indentation. Turn it off, and another on.",
        b"\n\ndef f():\n    return 1\n\n",
        "utf8_replace_invalid line_trim -whitespace_collapse_internal -whitespace_trim",
        "def f():\n    return 1",
    ),
    Lesson(
        "Three trims: the middle",
        "Each trim leaves alone what the others take. Press b to see only the selected stage's own work.",
        "Lose the spaces at line ends, leave two blank lines, and keep the final LF.",
        "You need two of the three, and not the one that is on.",
        b"Title  \n\n\n\n\n  Body \n",
        "utf8_replace_invalid -line_trim -whitespace_collapse_internal whitespace_trim",
        "Title\n\n\nBody\n",
    ),
    Lesson(
        "Joining against dropping",
        "blank_line_drop removes the breaks between paragraphs. line_join_spaces removes those inside them.",
        "Put each paragraph on one line, and keep the two apart.",
        "With the blank line dropped, there is no paragraph break left to keep.",
        b"A wrapped\nparagraph.\n\nAnd\nanother.\n",
        "utf8_replace_invalid blank_line_drop line_join_spaces",
        "A wrapped paragraph.\n\nAnd another.",
    ),
    Lesson(
        "Order matters",
        "To line_join_spaces, a blank CRLF line is no paragraph break. ⇅ marks neighbours whose order matters here.",
        "Get two paragraphs by reordering two stages.",
        "Select newline_normalize and press K, or Shift+Up.",
        b"First\r\nparagraph.\r\n\r\nSecond.\r\n",
        "utf8_replace_invalid line_join_spaces newline_normalize",
        "First paragraph.\n\nSecond.",
    ),
    Lesson(
        "Identity against adapter-supplied",
        "Six reserved names, such as strip_tool_chrome, do nothing by themselves: their step says identity. "
        "An adapter supplies the real one as <adapter>_<name>.",
        "Get rid of the system reminder.",
        "The real one, conversations_strip_tool_chrome, is in the panel but off. Select it, and press Space.",
        b'{"type": "user", "message": {"content": "<system-reminder>Be brief.</system-reminder>\\nWhich port?"}}\n'
        b'{"type": "assistant", "message": {"content": "8443."}}\n',
        "utf8_replace_invalid conversations_read strip_tool_chrome -conversations_strip_tool_chrome "
        "conversations_format_transcript",
        "> Which port?\n8443.\n",
        "claude-code",
    ),
    Lesson(
        "The OpenCode chain",
        "Attaching a file adds two parts to the user's message: an echo of the tool call, and the file. "
        "The skip stages look only at how a record opens.",
        "Keep the question and the answer, and nothing else.",
        "Once records are merged, the echo no longer opens one. Move the merge below both skips.",
        b'user\t{"type": "text", "text": "What is in @a.py?"}\n'
        b'user\t{"type": "text", "text": "Called the Read tool with the following input: {}"}\n'
        b'user\t{"type": "text", "text": "<path>a.py</path>\\n<type>file</type>"}\n'
        b'assistant\t{"type": "text", "text": "One constant."}',
        "utf8_replace_invalid opencode_extract_text_parts opencode_same_role_merge opencode_skip_tool_echo "
        "opencode_skip_file_injection opencode_format_exchange",
        "> What is in @a.py?\n\nOne constant.",
        "opencode",
    ),
    Lesson(
        "The sanitizer",
        "A fork of MemPalace has a write sanitizer. No miner of 3.11.0 calls it, so its flags say what it would do. "
        "It allows one blank line, where whitespace_collapse_internal allows two.",
        "Leave it nothing to flag, by leaving no blank line.",
        "Select the last step to see the sanitizer's own diff. Then add blank_line_drop.",
        b"one\n\n\n\n\ntwo",
        "utf8_replace_invalid whitespace_collapse_internal",
        "one\ntwo",
    ),
    Lesson(
        "Declare what you do",
        "An adapter must declare every transform that it applies. This one declares only decoding, yet it stored "
        "the text below. `inspector verify` does this search for you.",
        "Find the declaration that reproduces it.",
        "Two are missing. Its lone CR became LF, and its ends were trimmed, but its indentation is intact.",
        b"\n# Notes\r  - milk\r\n  - eggs\r\n\r\n",
        "utf8_replace_invalid",
        "# Notes\n  - milk\n  - eggs",
    ),
    Lesson(
        "From text to drawers",
        "After the transforms, a mine cuts the text into drawers: ✂0→ starts drawer 0. A piece under the least size "
        "is dropped without a word, so text that every transform keeps can still be lost.",
        "The last line is in no drawer: search for it with / to see why. Then get it into one.",
        "Press > for larger drawers, or Z to lower the least size. # lists the drawers.",
        b"Water the ferns on Friday, and feed the cat twice a day.\nKey: under the mat.\n",
        "utf8_replace_invalid whitespace_trim",
        "Key: under the mat.",
        mine=Mine("projects", Sizes(60, 5, 30)),
    ),
    Lesson(
        "Reading a chat",
        "A chat opens as its conversation. ▸ is a folded turn, and − marks a line with lost text. V shows the raw "
        "bytes at the same place, X only the turns that lose speech, and W rescues them.",
        "A line that the user typed is in no drawer. Find the stage that takes it, and turn that off.",
        "Press n until the cursor is on the user's lost line. Enter selects its stage, and Space turns it off.",
        b'{"type": "user", "message": {"content": "The clock is wrong. It says:\\nCURRENT TIME: 25:61\\nWhy?"}}\n'
        b'{"type": "assistant", "message": {"content": [{"type": "thinking", "thinking": "An overflow, perhaps."}, '
        b'{"type": "text", "text": "It never carries the minutes."}]}}\n',
        "utf8_replace_invalid conversations_read conversations_join_blocks conversations_strip_tool_chrome "
        "conversations_format_transcript",
        "CURRENT TIME: 25:61",
        "claude-code",
        Mine("convos", Sizes(800, 0, 30)),
        as_conversation=True,
    ),
    Lesson(
        "Reviewing a folder",
        "`inspector FOLDER` lists a folder's files, worst first, with the drawers that each would get. There, Enter "
        "opens a file at its first finding, and + and - mark it fine or suspect.",
        "Press F to review a sample folder, and open the file that would get no drawer.",
        "The worst is at the top, and the box below the list says why. Press Enter on it.",
        b"The file that you open will be shown here.",
        "utf8_replace_invalid",
        "todo.md",
        in_folder=True,
    ),
)


def lesson_page(number: int, trace: Trace | None, *, with_hint: bool) -> list[StyledText]:
    """Write a lesson for the dock. `trace` is that of the learner's pipeline, or None while it is being worked out."""
    lesson = LESSONS[number]
    if trace and lesson.solved_by(trace):
        onwards = "That was the last lesson." if lesson is LESSONS[-1] else "Press ] for the next lesson."
        status = StyledText(f"✓ Solved. {onwards}", "good")
    elif with_hint:
        status = StyledText(f"Hint: {lesson.hint}", "warning")
    else:
        status = StyledText("Not yet. Press h for a hint.", "dim")
    goal = [] if lesson.in_folder else [StyledText(f"Goal: {printable(lesson.goal)}", "note")]
    return [StyledText(lesson.teaching), StyledText(f"Task: {lesson.task}", "strong"), *goal, status]
