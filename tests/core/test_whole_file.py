"""An adapter that labels records is set against the whole file, since no record's own bytes are known."""

import json
import sqlite3
from contextlib import closing

import pytest
from mempalace.sources import AdapterSchema, BaseSourceAdapter, DrawerRecord

from inspector.core import secrets
from inspector.testing import verify

AIDER_OPENING = "# aider chat started at 2024-05-01 10:00:00\n\n"
NOTES = [
    "Alice owns the migration.",
    "Боб проверяет план отката",
    "门的密码是四七一一",
    "Ship it on a Friday\nor never",
]


def giving(texts, label="{path}#{number}", size=800, **metadata):
    class Records(BaseSourceAdapter):
        name = "records"

        def ingest(self, *, source, palace):
            for number, text in enumerate(texts):
                for index, at in enumerate(range(0, len(text), size)):
                    named = label.format(path=source.local_path, number=number)
                    yield DrawerRecord(text[at : at + size], named, index, metadata)

        def describe_schema(self):
            return AdapterSchema({}, "1")

    return Records


def lost(adapter, source):
    return "\n".join(one.message for one in verify(adapter, source).problems if one.code == "words_not_stored")


def rows_of(notes):
    return [{"id": f"n-{n}x", "kind": "memo", "at": "2026-01-02 10:00", "body": one} for n, one in enumerate(notes)]


def as_database(path, cells):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute('CREATE TABLE "my ""notes""" (id, body)')
        connection.executemany('INSERT INTO "my ""notes""" VALUES (?, ?)', [("abc", cell) for cell in cells])
    return path


WRITERS = {
    "text": lambda write, notes: write("notes.txt", "\r\n".join(notes)),
    "utf-16": lambda write, notes: write("notes.txt", "\n".join(notes).encode("utf-16")),
    "json": lambda write, notes: write("notes.json", json.dumps({"notes": rows_of(notes)}, indent=1)),
    "jsonl": lambda write, notes: write("notes.jsonl", "\n".join(map(json.dumps, rows_of(notes)))),
    "sqlite": lambda write, notes: as_database(write("notes.db", ""), notes),
    "json in sqlite": lambda write, notes: as_database(write("notes.db", ""), map(json.dumps, rows_of(notes))),
}


@pytest.mark.parametrize("kind", WRITERS)
def test_only_the_words_that_reach_no_drawer_are_quoted(kind, write):
    source = WRITERS[kind](write, NOTES)
    assert lost(giving(NOTES), source) == ""
    assert lost(giving(NOTES, size=7), source) == ""  # cut inside words
    assert lost(giving([f"[memo] {one.upper()}" for one in NOTES]), source) == ""
    message = lost(giving([NOTES[0][:10], NOTES[3]]), source)
    assert message.endswith(": “the migration”, “Боб проверяет план отката”, “门的密码是四七一一”")
    assert "inferred" in message


def test_a_dropped_line_is_found_though_each_of_its_words_is_stored(write):
    kept = ["You never delete old backups here", "Do keep the logs"]
    source = write("chat.md", "\n".join([*kept, "> keep backups never logs delete the"]))
    assert "“keep backups never logs delete the”" in lost(giving(kept), source)


def test_words_in_metadata_are_stored(write):
    source = write("notes.txt", "Spring planning\nOne note\nAnother note")
    assert lost(giving(["One note", "Another note"], title="Spring planning"), source) == ""


def test_labels_that_name_no_file_are_set_against_the_whole_folder(write):
    write("notes/a.txt", "First note\nSecond note")
    folder = write("notes/b.txt", "Nobody reads this file").parent
    message = lost(giving(["First note", "Second note"], "notes://{number}"), folder)
    assert "b.txt" in message and "“Nobody reads this file”" in message and "a.txt" not in message


def test_no_secret_is_quoted(write):
    key = "ghp_" + "aB3dE6gH9" * 4
    message = lost(
        giving(["One note", "Two notes"]), write("notes.txt", f"One note\nTwo notes\nthe token is {key} now")
    )
    assert "the token is" in message and key[8:20] not in message


def test_a_lone_record_is_judged_as_one_of_several_is(write):
    source = write("history.md", f"{AIDER_OPENING}> Applied edit to billing\n\n#### Rename the invoice function\n")
    adapter = giving(["Rename the invoice function"], "{path}#session={number}")
    assert [item.verdict for item in verify(adapter, source).items] == ["unchecked"]
    assert "Applied edit to billing”" in lost(adapter, source)
    row = verify(giving(NOTES[:1]), write("notes.jsonl", json.dumps(rows_of(NOTES)[0])))
    assert row.conforms and "every word of the file seems to reach a drawer" in str(row)


def test_a_lone_record_that_is_the_whole_file_is_checked(write):
    source = write("note #1.txt", "One note\r\nof two lines")
    assert verify(giving(["One note\nof two lines"]), source).undeclared == ["newline_normalize"]
    assert not verify(giving(["One note"], "{path}"), source).conforms
    declared = {"transforms": ["first_word"], "references": {"first_word": lambda text: text.split()[0]}}
    assert [item.verdict for item in verify(giving(["One"]), source, **declared).items] == ["conforms"]


def test_no_quote_is_given_twice(write):
    line = "The request failed with a long message that is the same each time, apart from its number"
    source = write("log.txt", "\n".join([*NOTES, f"{line} one", f"{line} two"]))
    assert lost(giving(NOTES), source).count("The request failed") == 1


def test_more_records_do_not_mean_more_searches_of_the_file_for_secrets(write, monkeypatch):
    notes = [f"Note number {number}" for number in range(30)]
    source, searched, search = write("notes.txt", "\n".join(notes)), [], secrets.secrets_to_hide
    monkeypatch.setattr(secrets, "secrets_to_hide", lambda text: searched.append(text) or search(text))
    verify(giving(notes), source)
    assert 0 < searched.count("\n".join(notes)) < 5
