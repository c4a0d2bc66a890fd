"""The lessons. Each sets a task, which is checked by running the learner's pipeline."""

from typing import NamedTuple

from inspector.core.mining.embedder import Embedder, UnknownEmbedder
from inspector.core.mining.settings import Mine, Sizes
from inspector.core.runs.pipeline import Pipeline, Step
from inspector.core.sources.source import Source
from inspector.core.trace import Trace
from inspector.core.transforms.catalogue import Catalogue
from inspector.core.transforms.conversations.records import example_chat, example_tool_use
from inspector.view.text.glyphs import printable
from inspector.view.text.wording import StyledText

_SURELY_READ = 254  # characters of ASCII, which cannot make more word pieces than that


class Lesson(NamedTuple):
    """One lesson: what it teaches, the source and pipeline that it opens with, and the text to reach.

    `start` lists the names of the steps, with spaces between. A name that begins with a minus is off.
    """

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
    is_excerpt: bool = False  # the goal is only the start of the output
    in_window: bool = False  # the embedder must read the goal too

    def source(self) -> Source:
        return Source(f"lesson: {self.title}", self.data, self.format)

    def pipeline(self) -> Pipeline:
        catalogue = Catalogue()
        return Pipeline(
            tuple(Step(catalogue.resolve(name.lstrip("-")), name[0] != "-") for name in self.start.split()), self.mine
        )

    def solved_by(self, trace: Trace) -> bool:
        """Tell whether the learner's trace reaches the goal."""
        if self.in_folder:
            return trace.source.name == self.goal
        if trace.source.data != self.data:
            return False
        if self.in_window:
            return any(self.goal in _part_read(text, trace) for text in trace.drawer_contents or ())
        if self.mine:
            return any(self.goal in text for text in trace.drawer_contents or ())
        return (trace.output or "").startswith(self.goal) if self.is_excerpt else trace.output == self.goal


def _part_read(content: str, trace: Trace) -> str:
    """Give the part of a drawer that the embedder reads or, without the model, the part that it is sure to read."""
    embedder = trace.embedder
    return content[: embedder.read(content).embedded_characters if isinstance(embedder, Embedder) else _SURELY_READ]


def _chat_steps(*names: str) -> str:
    """Write a lesson's `start`: these steps of the `conversations` family, between reading and formatting."""
    steps = ["read", *names, "format_transcript"]
    prefixed = (f"-conversations_{name[1:]}" if name[0] == "-" else f"conversations_{name}" for name in steps)
    return " ".join(["utf8_replace_invalid", *prefixed])


_CHAT_MINE = Mine("convos", Sizes(800, 0, 30))
_TOOL_STEPS = _chat_steps(
    "tool_result_omitted", "tool_result_truncate", "synthesized_marker", "join_blocks", "merge_turns"
)
_BUILD_LOG = "\n".join("FATAL: disk full" if number == 22 else f"step {number} ok" for number in range(1, 44))
_READINGS = "".join(
    f"2025-03-{day:02},7:{day * 4 + 5:02},{day * 7 % 23}.{day % 9},{40 + day}.5,0.{day % 7},1,0,{day % 4}\n"
    for day in range(1, 12)
)

# At 80 by 24 the dock has room for three rows of teaching, and one each for the task, the goal and the hint.
LESSONS = (
    Lesson(
        "Bytes and text",
        "MemPalace stores a file's text in pieces, called drawers. On the way, steps called transforms change it. "
        "The first, utf8_replace_invalid, turns bytes into text, with � for any that are not UTF-8, such as E9 here.",
        "It is off, so the file cannot be read. Turn it on.",
        "Select it with ↑, and press Space. Then x shows the bytes.",
        b"caf\xe9 au lait",
        "-utf8_replace_invalid whitespace_trim",
        "caf\ufffd au lait",
    ),
    Lesson(
        "Line ends",
        "Windows ends a line with CR LF (␍↵), old Macs with CR (␍), and Unix with LF (↵). To MemPalace, only LF "
        "ends a line. newline_normalize turns each CR LF, and each CR that stands alone, into one LF.",
        "Add a step that makes every line end in a single LF.",
        "Press a, type newline and press Enter.",
        b"one\r\ntwo\rthree\n",
        "utf8_replace_invalid",
        "one\ntwo\nthree\n",
    ),
    Lesson(
        "Three trims: the ends",
        "whitespace_trim removes spaces and line breaks from the two ends of the whole text. line_trim removes "
        "spaces and tabs from both ends of every line, and leaves the line breaks.",
        "Remove the blank lines around this code, and keep its indentation.",
        "line_trim takes the indentation. Turn it off, and whitespace_trim on.",
        b"\n\ndef f():\n    return 1\n\n",
        "utf8_replace_invalid line_trim -whitespace_collapse_internal -whitespace_trim",
        "def f():\n    return 1",
    ),
    Lesson(
        "Three trims: the middle",
        "whitespace_collapse_internal cuts three or more blank lines in a row down to two, and empties a line that "
        "holds only spaces. It leaves lines with text alone. Press b to see only what the selected step did.",
        "Trim each line, leave two blank lines, and keep the final LF.",
        "You need two of the three, and not the one that is on.",
        b"Title  \n\n\n\n\n  Body \n",
        "utf8_replace_invalid -line_trim -whitespace_collapse_internal whitespace_trim",
        "Title\n\n\nBody\n",
    ),
    Lesson(
        "Joining or dropping",
        "blank_line_drop removes every blank line. line_join_spaces trims the lines of each paragraph and joins "
        "them with one space, and keeps the blank line between paragraphs. Both remove the final LF.",
        "Put each paragraph on one line, and keep the two apart.",
        "Without the blank line, the two are one paragraph. Stop dropping it.",
        b"A wrapped\nparagraph.\n\nAnd\nanother.\n",
        "utf8_replace_invalid blank_line_drop line_join_spaces",
        "A wrapped paragraph.\n\nAnd another.",
    ),
    Lesson(
        "Order matters",
        "Each step works on what the one above it left. line_join_spaces does not see a blank line that ends in "
        "CR LF, so here it joins everything. ⇅ marks a step that would give another result if swapped with the next.",
        "Get two paragraphs by reordering two steps.",
        "Select newline_normalize and press K, or Shift+Up.",
        b"First\r\nparagraph.\r\n\r\nSecond.\r\n",
        "utf8_replace_invalid line_join_spaces newline_normalize",
        "First paragraph.\n\nSecond.",
    ),
    Lesson(
        "Names without code",
        "An adapter is a plug-in that reads one kind of source. Six transforms differ by source, so they are only "
        "names until an adapter supplies the code. One is strip_tool_chrome: it removes text that a program put in "
        "a chat.",
        "Remove the <system-reminder>, with the version for conversations.",
        "Turn on the strip_tool_chrome that is off. e explains any step.",
        example_chat(("user", "<system-reminder>Be brief.</system-reminder>\nWhich port?"), ("assistant", "8443.")),
        "utf8_replace_invalid conversations_read strip_tool_chrome -conversations_strip_tool_chrome "
        "conversations_format_transcript",
        "> Which port?\n8443.\n",
        "claude-code",
    ),
    Lesson(
        "An adapter's own steps",
        'When you attach a file, OpenCode adds two messages in your name: "Called the Read tool…", and the file. '
        "Two skip steps drop a message that starts like one of those. Merged into your question, they are missed.",
        "Keep the question and the answer, and nothing else.",
        "Select same_role_merge, and press J twice to put it below both skips.",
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
        "The write sanitizer is a last clean-up in a fork of MemPalace; 3.11.0 does not run it. A flag (⚑) says what "
        "it would change: control characters, overlong text or, as here, more than one blank line in a row.",
        "Leave it nothing to flag, by leaving no blank line.",
        "Press a, type blank_line_drop and press Enter.",
        b"one\n\n\n\n\ntwo",
        "utf8_replace_invalid whitespace_collapse_internal",
        "one\ntwo",
    ),
    Lesson(
        "Declare what you do",
        "An adapter must declare, or list, every transform that it applies. This one lists only the first, yet it "
        "stored the goal below. For a real adapter, `inspector verify` finds what is missing.",
        "Add the two steps that it applied and did not declare.",
        "Each CR is gone and the ends are trimmed, but the indentation stays.",
        b"\n# Notes\r  - milk\r\n  - eggs\r\n\r\n",
        "utf8_replace_invalid",
        "# Notes\n  - milk\n  - eggs",
    ),
    Lesson(
        "From text to drawers",
        "After the transforms, MemPalace cuts the text into drawers: ✂0→ marks the start of drawer 0. It silently "
        "drops a piece that is too short, here under 30 characters. So text that every transform keeps can be lost.",
        "The last line is in no drawer. Get it into one.",
        "Press > for larger drawers, or Z to keep shorter pieces. 3 lists them.",
        b"Water the ferns on Friday, and feed the cat twice a day.\nKey: under the mat.\n",
        "utf8_replace_invalid whitespace_trim",
        "Key: under the mat.",
        mine=Mine("projects", Sizes(60, 5, 30)),
    ),
    Lesson(
        "Reading a chat",
        "A chat opens as its conversation; 2 shows the raw diff, and 1 comes back. − marks a line with lost text, "
        "and n goes to it. A step can mistake a person's line for a program's, if it starts the same way.",
        "A line that the user typed is lost. Turn off the step that takes it.",
        "Press n for the lost line, Enter for its step, and then Space.",
        example_chat(
            ("user", "The clock is wrong. It says:\nCURRENT TIME: 25:61\nWhy?"),
            (
                "assistant",
                [
                    {"type": "thinking", "thinking": "An overflow, perhaps."},
                    {"type": "text", "text": "It never carries the minutes."},
                ],
            ),
        ),
        _chat_steps("join_blocks", "strip_tool_chrome"),
        "CURRENT TIME: 25:61",
        "claude-code",
        _CHAT_MINE,
        as_conversation=True,
    ),
    Lesson(
        "Reviewing a folder",
        "`inspector FOLDER` lists a folder's files, worst first, with the drawers that each would get. There, Enter "
        "opens a file at its first finding, and + and - mark it fine or suspect.",
        "Press F for a sample folder. Open the file that would get no drawer.",
        "The worst is at the top of the list. Press Enter on it.",
        b"The file that you open will be shown here.",
        "utf8_replace_invalid",
        "todo.md",
        in_folder=True,
    ),
    Lesson(
        "Tool output left out",
        "Five more transforms are only names until an adapter supplies them. These lessons use MemPalace's versions "
        "for chats. tool_result_omitted drops all output of the Read, Edit and Write tools. The call itself stays.",
        "The port that the assistant read is in no drawer. Get it into one.",
        "Select tool_result_omitted, and press Space. Then 3 shows the drawer.",
        example_chat(
            ("user", "Which port does the shop use?"),
            *example_tool_use("Read", {"file_path": "shop.cfg"}, "port = 8443"),
            *example_tool_use("Bash", {"command": "hostname"}, "shop-1"),
            ("assistant", "The one in shop.cfg, on shop-1."),
        ),
        _TOOL_STEPS,
        "→ port = 8443",
        "claude-code",
        _CHAT_MINE,
        as_conversation=True,
    ),
    Lesson(
        "Tool output cut short",
        "tool_result_truncate shortens a tool's output. It keeps the first 20 and last 20 lines of Bash, the first "
        "20 lines of Grep and Glob, and the first 2,048 characters of any other tool. Shorter output stays whole.",
        "The error is on line 22 of 43 that Bash printed. Get it into a drawer.",
        "Turn off tool_result_truncate. Then 3 shows the drawers.",
        example_chat(
            ("user", "Why did the build fail?"),
            *example_tool_use("Bash", {"command": "make"}, _BUILD_LOG),
            ("assistant", "See step 22."),
        ),
        _TOOL_STEPS,
        "→ FATAL: disk full",
        "claude-code",
        _CHAT_MINE,
        as_conversation=True,
    ),
    Lesson(
        "Text that nobody wrote",
        "synthesized_marker adds text of its own. It puts a tool's name in brackets before its call, → before "
        "its output, and a note such as [3 lines omitted] at a cut. In Slack it adds each [name], and a footer.",
        "The command and its output read like speech. Mark them.",
        "Select synthesized_marker, and press Space.",
        example_chat(("user", "List the files"), *example_tool_use("Bash", {"command": "ls"}, "a.py\nb.py")),
        _chat_steps("-synthesized_marker", "join_blocks", "merge_turns"),
        "> List the files\n[Bash] ls\n→ a.py\n→ b.py\n",
        "claude-code",
    ),
    Lesson(
        "Roles in a group chat",
        "MemPalace knows only a user (marked >) and an assistant. speaker_role_assignment makes the first speaker "
        "the user. Each newcomer gets the opposite role to the post before, and keeps it for all later posts.",
        "Ana, Ben and Cy have no roles, so no post has a >. Give them roles.",
        "Select speaker_role_assignment, and press Space.",
        b'[{"type": "message", "user": "Ana", "text": "Tea?"},\n{"type": "message", "user": "Ben", "text": "Yes"},\n'
        b'{"type": "message", "user": "Cy", "text": "No"},\n{"type": "message", "user": "Ana", "text": "OK"}]',
        _chat_steps("-speaker_role_assignment", "synthesized_marker", "join_blocks"),
        "> [Ana] Tea?\n[Ben] Yes\n\n> [Cy] No\n\n> [Ana] OK",
        "slack",
        is_excerpt=True,
    ),
    Lesson(
        "Autocorrect",
        "spellcheck_user autocorrects the user's lower-case words of four letters or more, and never the assistant's. "
        'It mends "chekc", but turns "numpy" into "num". MemPalace runs it if the autocorrect package is installed.',
        "A search for numpy would miss this question. Keep it as it was typed.",
        "Select spellcheck_user, and press Space.",
        example_chat(("user", "please chekc my numpy code"), ("assistant", "I will chekc it.")),
        _chat_steps("spellcheck_user"),
        "> please chekc my numpy code\nI will chekc it.\n",
        "claude-code",
    ),
    Lesson(
        "Stored, yet not found",
        "A search picks drawers by what a model, the embedder, has read of them. It reads only the first 254 word "
        "pieces of each, its window, and numbers use those up fast. ░ marks the rest: stored, yet easily missed.",
        "The last line is stored, but unseen. Get it into some drawer's window.",
        "Press < for smaller drawers. The step `embedder` counts those it cuts.",
        f"{_READINGS}The pump leaks at night.".encode(),
        "utf8_replace_invalid whitespace_trim",
        "The pump leaks at night.",
        mine=Mine("projects", Sizes(500, 50, 30), model="minilm"),
        in_window=True,
    ),
)


def _goal_line(lesson: Lesson, is_solved: bool) -> list[StyledText]:
    """Show the text to reach, or that was reached. The name of a file to find is held back until it is found."""
    if lesson.in_folder:
        return [StyledText(f"You found: {lesson.goal}", "good")] if is_solved else []
    goal = printable(lesson.goal) + ("…" if lesson.is_excerpt else "")
    if lesson.in_window:
        return [
            StyledText(f"A window holds: {goal}", "good")
            if is_solved
            else StyledText(f"Goal, in a window: {goal}", "note")
        ]
    if is_solved:
        return [StyledText(f"{'A drawer holds' if lesson.mine else 'You got'}: {goal}", "good")]
    return [StyledText(f"{'Goal, in a drawer' if lesson.mine else 'Goal'}: {goal}", "note")]


def lesson_page(number: int, trace: Trace | None, *, with_hint: bool) -> list[StyledText]:
    """Write a lesson for the dock. `trace` is that of the learner's pipeline, or None while it is being worked out."""
    lesson = LESSONS[number]
    is_solved = bool(trace and lesson.solved_by(trace))
    if is_solved:
        onwards = "That was the last lesson." if lesson is LESSONS[-1] else "Press ] for the next lesson."
        status = StyledText(f"✓ Solved. {onwards}", "good")
    elif with_hint:
        status = StyledText(f"Hint: {lesson.hint}", "warning")
    elif lesson.in_window and trace and isinstance(trace.embedder, UnknownEmbedder):
        status = StyledText("Not yet; h for a hint. No ░ shows, since the model cannot be loaded here.", "dim")
    else:
        status = StyledText("Not yet. Press h for a hint.", "dim")
    task = StyledText(f"Task: {lesson.task}", "strong")
    return [StyledText(lesson.teaching), task, *_goal_line(lesson, is_solved), status]
