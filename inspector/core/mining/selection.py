"""Which files a mine takes, in the order that it takes them, and the reason for each that it does not."""

import os
import re
import stat
from collections.abc import Callable, Iterator
from functools import lru_cache, partial
from pathlib import Path, PurePath
from typing import NamedTuple

from inspector.core.mining.eligibility import Eligibility, Exclusion
from inspector.core.mining.ignore_rules import Parts, Rule, gitignore_rules, ignoring_rule, parse_rules
from inspector.core.mining.project_file import PROJECT_FILE_NAMES, project_root, read_project_file
from inspector.core.mining.settings import MODES, FileOptions, Mine, Mode
from inspector.core.system.files import TOOL_STORES

MAX_FILE_BYTES = 500 * 2**20

_TOOL_FOLDERS = frozenset(
    [
        ".git",
        "node_modules",
        "__pycache__",
        ".venv",
        "venv",
        "env",
        "dist",
        "build",
        ".next",
        "coverage",
        ".mempalace",
        ".ruff_cache",
        ".mypy_cache",
        ".pytest_cache",
        ".cache",
        ".tox",
        ".nox",
        ".idea",
        ".vscode",
        ".ipynb_checkpoints",
        ".eggs",
        "htmlcov",
        "target",
    ]
)
_SKIPPED_NAMES = frozenset(
    (*PROJECT_FILE_NAMES, "entities.json", ".gitignore", "package-lock.json", "pnpm-lock.yaml", "yarn.lock")
)
_PROJECT_SUFFIXES = frozenset(
    [
        "txt",
        "md",
        "py",
        "js",
        "ts",
        "jsx",
        "tsx",
        "json",
        "jsonl",
        "yaml",
        "yml",
        "html",
        "css",
        "java",
        "go",
        "rs",
        "swift",
        "kt",
        "kts",
        "rb",
        "sh",
        "csv",
        "sql",
        "toml",
        "tex",
        "bib",
        "c",
        "h",
        "cpp",
        "hpp",
        "cc",
        "cxx",
        "inl",
        "cs",
        "csproj",
        "sln",
        "razor",
        "cshtml",
        "al",
        "ps1",
        "php",
        "php3",
        "php4",
        "php5",
        "php7",
        "php8",
        "phtml",
        "phps",
        "phpt",
        "inc",
        "aw",
        "fcgi",
        "ctp",
        "module",
        "install",
        "profile",
        "theme",
        "engine",
        "twig",
        "blade",
        "tpl",
        "latte",
        "volt",
    ]
)
_CHAT_SUFFIXES = frozenset(("txt", "md", "json", "jsonl"))
_DOCUMENT_SUFFIXES = frozenset(("pdf", "docx", "pptx", "xlsx", "rtf", "epub"))
_SNIFFED_BYTES = 4096
_GENERATED_SUFFIXES = frozenset(("lock", "svg", "map"))  # text, but made by a tool
# Licences, credits and build scripts, which a project has by convention and nobody expects to be mined.
_BOILERPLATE_NAME = re.compile(
    r"""
    (?i: (?:un)?licen[sc]e | copying | copyright | notice | patents | authors | contributors | codeowners
       | (?:gnu)?makefile | (?:docker|container|just|rake|gem|pip|proc|brew|vagrant|jenkins)file )
    | (?:LICEN[SC]E|COPYING) [-._] .+   # such as LICENSE-MIT; in lower case it may be somebody's notes
    | (?:Makefile|Dockerfile) \. .+
    """,
    re.VERBOSE,
)
_LINK_TO_FOLDER = Exclusion("a link to a folder", by_design=True)


class WalkedPath(NamedTuple):
    """A file, or a folder that is not entered."""

    path: Path
    eligibility: Eligibility
    is_folder: bool = False


def _suffix(name: str) -> str:
    stem, _, suffix = os.path.basename(name).rpartition(".")  # as `Path.suffix`, which is slow for a whole tree
    return suffix.lower() if stem else ""


def has_project_suffix(name: str) -> bool:
    """Tell whether a project mine reads a file of this name without being told to."""
    return _suffix(name) in _PROJECT_SUFFIXES


def is_document(name: str) -> bool:
    """Tell whether a file of this name is one that only `mempalace mine --mode extract` can turn into text."""
    return _suffix(name) in _DOCUMENT_SUFFIXES


def _holds_plain_text(file: str) -> bool:
    """Tell whether the start of a file is text as a mine would decode it."""
    try:
        if not os.path.isfile(file):  # opening a FIFO would block
            return False
        with open(file, "rb") as opened:
            head = opened.read(_SNIFFED_BYTES)
    except OSError:
        return False
    return b"\0" not in head and head.decode("utf-8", "replace").count("\ufffd") * 20 <= len(head)


def _unread_suffix(name: str, cure: str, is_text: Callable[[], bool]) -> Exclusion:
    """Explain that a mine skips this suffix. The cure is offered only for text: a mine stores any bytes as text."""
    suffix = _suffix(name)
    cause = f"MemPalace does not read .{suffix} files" if suffix else "MemPalace does not read files with no suffix"
    if suffix in _GENERATED_SUFFIXES or name.startswith("."):
        return Exclusion(cause, by_design=True)
    if is_document(name):
        return Exclusion(cause, by_design=False, cure="only `mempalace mine --mode extract` reads such documents")
    if _BOILERPLATE_NAME.fullmatch(name):
        return Exclusion(cause, by_design=True)
    return Exclusion(cause, by_design=False, cure=cure if is_text() else "")


def _unreadable(path: Path) -> Exclusion | None:
    """Return why neither miner would open a path, such as its size or its being a link; or None."""
    try:
        status = path.lstat()
    except OSError as error:
        return Exclusion("it cannot be read", by_design=False, detail=(error.strerror or "").lower())
    if stat.S_ISLNK(status.st_mode):
        return Exclusion("MemPalace skips symbolic links", by_design=True, cure="mine the file that it points to")
    if not stat.S_ISREG(status.st_mode):
        return Exclusion("not a regular file", by_design=True)
    if status.st_size > MAX_FILE_BYTES:
        return Exclusion("MemPalace skips files over 500 MiB", by_design=False, cure="split it")
    return None


class Selector:
    """A judge of which paths below one root each mode takes. A path is given as its parts from the root."""

    def __init__(self, root: Path, file_options: FileOptions, mode: Mode | None, wing: str | None = None) -> None:
        self._root = root
        self._file_options = file_options
        self._modes = (mode,) if mode else MODES
        self._included = {
            PurePath(path.strip().strip("/")).parts for path in file_options.include_ignored if path.strip(" /")
        } - {()}
        self._above_included = {named[:depth] for named in self._included for depth in range(len(named))}
        project = read_project_file(root, wing) if "projects" in self._modes else None
        self._excluding = parse_rules(project.exclude_patterns, project.path.name, 0) if project else []
        self._crash = project.crash if project else None
        self._rules: dict[Parts, list[Rule]] = {}
        self._holds_plain_text = lru_cache(maxsize=1)(_holds_plain_text)  # both modes ask about each file

    def _rules_in(self, folder: Parts) -> list[Rule]:
        """Return the .gitignore rules that apply in a folder, those of the outermost folder first."""
        if folder not in self._rules:
            outer = self._rules_in(folder[:-1]) if folder else []
            own = (
                gitignore_rules(self._root, folder)
                if self._file_options.gitignore and "projects" in self._modes
                else []
            )
            self._rules[folder] = outer + own if own else outer
        return self._rules[folder]

    def _is_included(self, path: Parts) -> bool:
        """Tell whether a path was named with --include-ignored, or lies above or below one that was."""
        return path in self._above_included or any(path[: depth + 1] in self._included for depth in range(len(path)))

    def _ignored(self, path: Parts, is_folder: bool) -> Exclusion | None:
        rule = ignoring_rule(self._rules_in(path[:-1]), path, is_folder) or ignoring_rule(
            self._excluding, path, is_folder
        )
        return Exclusion("an ignore rule matches it", True, f"`{rule.line}` in {rule.home}") if rule else None

    def _project_folder_exclusion(self, path: Parts) -> Exclusion | None:
        if self._is_included(path):
            return None
        if path[-1] in _TOOL_FOLDERS or path[-1].endswith(".egg-info"):
            return Exclusion("MemPalace skips build and tool folders", True, f"{path[-1]}/")
        return self._ignored(path, is_folder=True)

    def _chat_folder_exclusion(self, name: str) -> Exclusion | None:
        if name in _TOOL_FOLDERS or name == "tool-results":
            return Exclusion("MemPalace skips build and tool folders", True, f"{name}/")
        if name.lower() == "subagents" and not self._file_options.include_subagents:
            return Exclusion("MemPalace skips subagents' chats", True, cure="add --include-subagents to mine them")
        return None

    def _project_file_exclusion(self, path: Parts, is_text: Callable[[], bool]) -> Exclusion | None:
        name, included = path[-1], self._is_included(path)
        if name in _SKIPPED_NAMES and not included:
            return Exclusion("MemPalace skips lock files and settings", True, name)
        # An ignored file is ignored whatever its suffix, and renaming it would cure nothing.
        if not included and (ignored := self._ignored(path, is_folder=False)):
            return ignored
        if not has_project_suffix(name) and path not in self._included:
            return _unread_suffix(name, f"mine with --include-ignored {'/'.join(path)}, or rename it to .txt", is_text)
        return None

    def _chat_file_exclusion(self, name: str, is_text: Callable[[], bool]) -> Exclusion | None:
        if name.endswith(".meta.json"):
            return Exclusion("MemPalace skips .meta.json files", by_design=True)
        if _suffix(name) not in _CHAT_SUFFIXES:
            return _unread_suffix(name, "as a chat, its name must end in .jsonl, .json, .md or .txt", is_text)
        return None

    def _judge_folder(self, path: Parts, above: Eligibility) -> Eligibility:
        return Eligibility(
            above.projects or self._project_folder_exclusion(path),
            above.convos or self._chat_folder_exclusion(path[-1]),
        )

    def _judge_file(self, path: Parts, above: Eligibility) -> Eligibility:
        file = os.path.join(self._root, *path)
        is_text = partial(self._holds_plain_text, file)
        projects = above.projects or self._project_file_exclusion(path, is_text)
        convos = above.convos or self._chat_file_exclusion(path[-1], is_text)
        unreadable = None if projects and convos else _unreadable(Path(file))
        return Eligibility(projects or unreadable or self._crash, convos or unreadable, root=self._root)

    def eligibility_of(self, path: Parts) -> Eligibility:
        """Judge one file, taking account of every folder above it."""
        above = Eligibility()
        for depth in range(1, len(path)):
            above = self._judge_folder(path[:depth], above)
        return self._judge_file(path, above)

    def walk(self, *, everywhere: bool = False) -> Iterator[WalkedPath]:
        """Yield the paths in the file system's own order, as a mine does. That decides which duplicate is filed.

        With `everywhere`, it also enters the folders that a mine skips, except those such as .git and node_modules.
        """
        pending: list[tuple[Parts, Eligibility]] = [((), Eligibility())]
        while pending:
            folder, above = pending.pop()
            try:
                entries = list(os.scandir(self._root.joinpath(*folder)))
            except OSError as error:
                unlisted = Exclusion("it cannot be listed", False, (error.strerror or "").lower())
                yield WalkedPath(self._root.joinpath(*folder), Eligibility(unlisted, unlisted), is_folder=True)
                continue
            below = []
            for entry in entries:
                path = (*folder, entry.name)
                if not os.path.isdir(entry):
                    yield WalkedPath(Path(entry.path), self._judge_file(path, above))
                    continue
                eligibility = (
                    Eligibility(_LINK_TO_FOLDER, _LINK_TO_FOLDER)
                    if entry.is_symlink()
                    else self._judge_folder(path, above)
                )
                if self._enters(entry, eligibility, everywhere):
                    below.append((path, eligibility))
                else:
                    yield WalkedPath(Path(entry.path), eligibility, is_folder=True)
            pending += reversed(below)

    def _enters(self, folder: "os.DirEntry[str]", eligibility: Eligibility, everywhere: bool) -> bool:
        """Tell whether the walk goes into a folder."""
        if not all(map(eligibility.exclusion, self._modes)):
            return True
        return everywhere and not folder.is_symlink() and folder.name not in TOOL_STORES


def eligibility_alone(path: Path, mine: Mine, root: Path | None = None) -> Eligibility:
    """Judge one file without a walk. The default root is that of its project, or for a chat its own folder."""
    path = Path(os.path.abspath(path))
    root = root or (project_root(path) if mine.mode == "projects" else path.parent)
    selector = Selector(root, mine.file_options, mine.mode, mine.wing)
    return selector.eligibility_of(path.relative_to(os.path.abspath(root)).parts)
