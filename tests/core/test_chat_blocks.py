"""A chat traced in blocks of records gives what one run over all of it gives."""

import json
import random
import re
from dataclasses import replace
from functools import partial
from itertools import islice

import pytest

import inspector
from inspector.core.runs.pipeline import Pipeline
from inspector.core.sources.conversation import Conversation
from inspector.core.sources.turn_index import index_turns, read_turns
from inspector.core.trace import StagePair, Trace
from inspector.core.trace.chat_blocks import ChatBlocks
from inspector.core.trace.chat_seams import can_split_chat
from inspector.core.transforms.transform import BUILT_IN
from support.checks import whole
from support.generators import Chats, noisy_words
from support.scripts import WRITERS, script

SCRIPTED = ("claude-code", "codex", "newest codex", "gemini-cli", "cursor", "opencode")
NOISY = ("noisy claude_code", "noisy codex", "noisy gemini_cli", "noisy pi", "role lines")
# Something in most of these has them traced whole, so they mainly test that the blocks give way when they must.
SELDOM_SPLIT = ("newest codex", "noisy claude_code", "noisy gemini_cli")
BUNDLES = ("bundle of chatgpt", "bundle of claude_ai", "bundle of childless")
LONE_SURROGATE = re.compile(rb"\\ud83d(?!\\ud[c-f])")
WHITESPACE = ("line_trim", "blank_line_drop", "line_join_spaces", "whitespace_trim", "whitespace_collapse_internal")


def role_lines(rng):
    def line():
        said = rng.choice(["", "", "", "Called the Read tool with the following input ", "<path>a</path>", "\n user\t"])
        part = {"type": rng.choice(["text"] * 5 + ["tool"]), "text": said + noisy_words(rng)}
        return f"{rng.choice(['user', 'assistant', 'assistant', 'system', 'odd'])}\t{json.dumps(part)}"

    return "\n".join(line() for _ in range(24)).encode()


def bundle(kind, rng):
    chats = Chats(rng)
    words = chats.words
    # No line of another conversation then stands in for it, and the sanitizer joins no line breaks across a seam.
    chats.words = lambda: f"w{rng.getrandbits(24)}{words()}"
    make = chats.claude_ai if kind == "claude_ai" else chats.chatgpt
    made = (make() for _ in range(200))
    arrays = (one for one in made if isinstance(one, list) and one and "text" not in one[0])
    conversations = [one for array in islice(arrays, 5) for one in array]
    for one in conversations:
        if "mapping" in one and rng.random() < 0.3:  # as in real exports, whose nodes are in no order
            one["mapping"] = dict(rng.sample(list(one["mapping"].items()), len(one["mapping"])))
    text = json.dumps(conversations, ensure_ascii=rng.random() < 0.5, indent=rng.choice([None, 1]))
    text = text.replace('"messages"', '"chat_messages"')
    text = text.replace('"children"', '"kids"') if kind == "childless" else text
    text = rng.choice(["", "", "\ufeff"]) + text.replace("\n", rng.choice(["\n", "\r\n"])) + rng.choice(["", "\n"])
    return text.encode("utf-8", "backslashreplace")


def chat(kind, rng):
    if kind in BUNDLES:
        return bundle(kind.removeprefix("bundle of "), rng)
    if kind in WRITERS:
        writer = WRITERS[kind]
        numbers = iter(range(10**6))
        return writer.write([one for _ in range(2) for one in script(rng, writer.features, numbers)], rng)
    if kind == "role lines":
        return role_lines(rng)
    chats, damage = Chats(rng), rng.choice([0, 0, 0, 0.01])
    make_records = getattr(chats, kind.removeprefix("noisy "))
    records = [chats.disturb(record, damage) for _ in range(4) for record in make_records()]
    lines = [json.dumps(record, ensure_ascii=rng.random() < 0.5) for record in records]
    for _ in range(rng.choice([0, 0, 2])):
        lines.insert(rng.randrange(len(lines)), rng.choice(["", "status", lines[0][:-3], '{"note": "▸"}', "\udce9"]))
    text = rng.choice(["", "", "\ufeff"]) + rng.choice(["\n", "\n", "\r\n"]).join(lines) + rng.choice(["", "\n"])
    return text.replace("\udce9", "\0\0").encode("utf-8", "backslashreplace").replace(b"\0\0", b"\xe9")


def edited(pipeline, rng):
    """As by a few keys, or shuffled outright."""
    first, *rest = pipeline.transforms
    for _ in range(rng.choice([0, 0, 1, 1, 2, 3, 20])):
        edit = rng.choice(["move", "move", "off", "add"]) if rest else "add"
        transform = BUILT_IN[rng.choice(WHITESPACE)] if edit == "add" else rest.pop(rng.randrange(len(rest)))
        if edit != "off":
            rest.insert(rng.randint(0, len(rest)), transform)
    return replace(Pipeline.of([first, *rest]), mine=pipeline.mine)


def cases(kind, count):
    """Yield chats with pipelines that may be traced in blocks, each as a trace made in one run."""
    found = 0
    for seed in range(count):
        rng = random.Random(f"{kind} {seed}")
        mode = rng.choice([None, "convos"])
        data = chat(kind, rng)
        if seed % 4:  # a lone surrogate leaves no drawers to compare, and nearly every noisy chat has one
            data = LONE_SURROGATE.sub(b"?", data)
        start = inspector.trace(data, mode=mode, chunk_size=mode and rng.choice([60, 800]))
        source = start.source
        pipeline = edited(replace(inspector.trace(source.data).pipeline, mine=start.pipeline.mine), rng)
        if can_split_chat(source, pipeline.plan):
            found += 1
            yield rng, whole(Trace(source, pipeline))
    assert found >= count // 4 or kind == "newest codex", "too few may be split"


def findings_of(trace):
    is_left_as_json = trace.source.may_be_bundle and (trace.output or "").lstrip("\ufeff").startswith("[")
    # There, a quote ends at a seam.
    problems = [
        replace(one, message=one.message.partition("“")[0]) if is_left_as_json else one for one in trace.problems
    ]
    # No program puts a call in a user's message, and one is noticed there only if a prompt has the same line.
    problems = [one for one in problems if not one.message.startswith("What the assistant did")]
    return sorted((json.dumps(one.as_json()), one.lost, one.spoiled) for one in problems)


def ledger_of(trace):
    """In a bundle, what is inserted at the start of a block has its place at the seam, not at the last word before."""
    entries = trace.ledger.entries
    if trace.source.may_be_bundle:
        entries = [
            replace(one, places=[]) if one.added.total or one.reason == "record label" else one for one in entries
        ]
    return entries, trace.ledger.input_length, trace.ledger.output_length


def results_of(trace):
    stages = [(stage.output, stage.removed, stage.added, stage.verdict) for stage in trace.all_stages]
    return stages, findings_of(trace), trace.drawers, trace.digests, str(trace.error), trace.visible_removed


def facts_of(match):
    return match.fate, match.stage, match.place, match.drawers, match.not_stored


def assert_same_windows(in_blocks, in_one, rng):
    stages = in_one.viewable(StagePair(0, rng.choice([in_one.last, *in_one.all_stages]).number))
    for number in range(in_one.window_count):
        ours, theirs = in_blocks.window(number), in_one.window(number)
        assert ours.text(stages.until) == theirs.text(stages.until)
        assert ours.spans(stages) == theirs.spans(stages)
        assert ours.first_line(stages.until) == theirs.first_line(stages.until)
        assert ours.first_character(stages.until) == theirs.first_character(stages.until)
        assert ours.cuts(stages.until) == theirs.cuts(stages.until)
        for direction in (1, -1):
            assert in_blocks.next_touched(number, direction, stages) == in_one.next_touched(number, direction, stages)


def assert_same_matches_and_fates(in_blocks, in_one, rng):
    text = in_one.output or "a"
    start = rng.randrange(len(text))
    wanted = text[start : start + rng.choice([2, 9, 60])]
    ours, theirs = (list(map(facts_of, trace.why(wanted))) for trace in (in_blocks, in_one))
    assert ours == theirs, wanted
    conversation = Conversation(in_blocks.source, in_blocks.turn_index)
    assert list(conversation.turns) == read_turns(in_one.source)
    fates = [in_one.fate_of(conversation, turn) for turn in conversation.turns]
    assert [in_blocks.fate_of(conversation, turn) for turn in conversation.turns] == fates


@pytest.mark.parametrize("kind", SCRIPTED + NOISY + BUNDLES)
def test_texts_counts_findings_drawers_windows_matches_and_fates(kind):
    split = 0
    for number, (rng, in_one) in enumerate(cases(kind, 40)):
        in_blocks = Trace(in_one.source, in_one.pipeline, partial(ChatBlocks, block_bytes=rng.choice([64, 300, 1500])))
        in_blocks.prepare()
        split += in_blocks.can_grow
        if number % 2 == 0:
            assert_same_windows(in_blocks, in_one, rng)
            assert_same_matches_and_fates(in_blocks, in_one, rng)
        for ours, theirs in zip(results_of(in_blocks), results_of(in_one), strict=True):
            assert ours == theirs, in_one.pipeline.names
        assert ledger_of(in_blocks) == ledger_of(in_one)
    assert split >= 10 or kind in SELDOM_SPLIT, "too few were split"


@pytest.mark.parametrize("kind", ["claude-code", "codex", "opencode", "noisy claude_code"])
def test_a_chat_that_grows_gives_what_it_would_have_given_at_once(kind):
    split = 0
    for rng, in_one in cases(kind, 12):
        data = in_one.source.data
        first, *later = sorted(rng.sample(range(len(data) // 3, len(data)), 3))
        cover = partial(ChatBlocks, block_bytes=200)
        trace = Trace(replace(in_one.source, data=data[:first]), in_one.pipeline, cover)
        for size in (*later, len(data)):
            trace.prepare()
            trace = trace.grown(replace(in_one.source, data=data[:size]))
        assert results_of(trace) == results_of(in_one)
        split += trace.can_grow
    assert split >= 3 or kind in SELDOM_SPLIT, "too few were split"


def test_a_lost_message_is_reported_though_the_record_that_ends_its_block_says_the_same():
    def said(role, text):
        return {"type": role, "message": {"content": text}}

    opening = [said("user", "Tidy the schema"), said("assistant", "Shall I start?")]
    queued = {"type": "queue-operation", "content": "Go ahead"}
    records = [*opening, *[queued, said("assistant", "Go ahead")] * 8]
    in_one = inspector.trace("".join(json.dumps(record) + "\n" for record in records).encode())
    in_blocks = Trace(in_one.source, in_one.pipeline, partial(ChatBlocks, block_bytes=64))
    assert findings_of(in_blocks) == findings_of(in_one) != [] and in_blocks.can_grow


def test_a_lost_prompt_is_reported_though_a_tool_prints_the_same_line():
    call = {"type": "tool_use", "id": "1", "name": "Fetch", "input": {}}
    result = {"type": "tool_result", "tool_use_id": "1", "content": "Proceed?\nyes"}
    said = [("user", "Fetch it"), ("assistant", [call]), ("user", [result])]
    records = [{"type": role, "message": {"content": content}} for role, content in said]
    records.append({"type": "queue-operation", "content": "yes"})
    trace = inspector.trace("".join(json.dumps(record) + "\n" for record in records).encode())
    assert [one.code for one in trace.problems] == ["speech_dropped"]


@pytest.mark.parametrize("kind", SCRIPTED + BUNDLES)
def test_an_index_finds_the_turn_of_each_byte(kind, monkeypatch):
    monkeypatch.setattr("inspector.core.sources.turn_index.PAGE_BYTES", 200)
    rng = random.Random(kind)
    source = inspector.trace(chat(kind, rng)).source
    indexed, listed = Conversation(source, index_turns(source)), Conversation(source, read_turns(source))
    assert list(indexed.turns) == listed.turns
    for offset in range(0, len(source.data), 7):
        assert indexed.spot_at(offset, nearest=True) == listed.spot_at(offset, nearest=True)
        assert indexed.speech_in(offset, offset + 300) == listed.speech_in(offset, offset + 300)
