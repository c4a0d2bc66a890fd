"""What the embedder reads, held against the real model and a real mine."""

import json
import os
import pickle
import random
import re
import sys

import pytest

import inspector
from inspector.core.mining.embedder import find_embedder
from inspector.core.sources.conversation import Conversation
from inspector.core.trace import RAW, Cause, Trace
from inspector.core.trace.chat_blocks import ChatBlocks
from support.checks import codes, whole
from support.model import FOLDER, home_variables
from support.palaces import PYTHON_WITH_CHROMA, WITHOUT_AUTOCORRECT

WORDS = {
    "English": "the gardener waters tomatoes beside a wall and unbelievably few of them ripen before October",
    "Russian": "садовник поливает помидоры у северной стены но лишь немногие успевают созреть до октября",
    "Chinese": "园丁 在 北墙 旁边 给 西红柿 浇水， 但是 十月 之前 只有 很少 成熟。",
    "Korean": "정원사는 북쪽 벽 옆에서 토마토에 물을 주지만 시월 전에 익는 것은 거의 없다",
    "Thai": "ชาวสวน รดน้ำ มะเขือเทศ ข้างกำแพง ทิศเหนือ",
    "awkward": "a\u200bb cafe\u0301 x😀y [UNK] [SEP] [x] a\vb c\x1cd \0 e\xa0f g\u3000h — “so” don't 𠀀㐀 İß "
    + "z" * 101,
}
WORDS["English, with a few others"] = f"{WORDS['English']} " * 6 + WORDS["awkward"]


def prose(language, length, seed=0):
    rng, words, text = random.Random(seed), WORDS[language].split(" "), ""
    while len(text) < length:
        text += ("" if language == "Chinese" else " ").join(rng.choices(words, k=rng.randint(5, 30)))
        text += rng.choice([".\n", ". ", ".\n\n"])
    return text[:length].strip()


def chat(exchanges):
    """Its replies are escaped in some records and not in others, and a prompt has spaces that the chunker trims."""
    records = []
    for number in range(exchanges):
        language = ("Russian", "Chinese", "English")[number % 3]
        for role, text in (
            ("user", f"Question {number} about ☕ and more?  \nGo on"),
            ("assistant", prose(language, 1100, number)),
        ):
            records.append(json.dumps({"type": role, "message": {"content": text}}, ensure_ascii=number % 2 == 0))
    return "\n".join(records).encode()


@pytest.fixture(scope="module")
def real(model_home):
    """Chroma's own embedder."""
    from chromadb.utils.embedding_functions import ONNXMiniLM_L6_V2

    model = ONNXMiniLM_L6_V2(["CPUExecutionProvider"])
    model.DOWNLOAD_PATH = (model_home / FOLDER).parent
    return model


def real_pieces(real, text):
    """List the pieces that the model is given, each with its range."""
    encoding = real.tokenizer.encode(text)
    return list(zip(encoding.tokens, encoding.offsets, strict=True))[1 : sum(encoding.attention_mask) - 1]


@pytest.mark.parametrize("language", ["English", "Russian", "Chinese"])
def test_the_real_vector_ignores_all_past_the_edge_and_nothing_before_it(with_model, real, language):
    text = prose(language, 1600)
    edge = find_embedder().read(text).embedded_characters
    assert edge < len(text)
    others = text, text[:edge], text[:edge] + " and now something else", text[: edge - 1] + " 7" + text[edge:]
    vector, cut, changed_past, changed_before = (real([one])[0].tolist() for one in others)
    assert vector == cut == changed_past != changed_before


def test_the_real_vector_is_the_same_for_any_unknown_word(with_model, real):
    text = "We ate มะเขือเทศ at noon 🍅"
    (first, second) = find_embedder().read(text).unknown
    assert (text[slice(*first)], text[slice(*second)]) == ("มะเขือเทศ", "🍅")
    vector, unknown, known = (
        real([one])[0].tolist() for one in (text, "We ate 🥔 at noon ชาวสวน", "We ate it at noon 🍅")
    )
    assert vector == unknown != known


@pytest.mark.parametrize("language", WORDS)
def test_word_by_word_reading_equals_the_real_tokenizer_on_the_whole(with_model, real, language):
    embedder = find_embedder()
    for seed in range(150):
        text = prose(language, random.Random(seed).randint(1, 1400), seed)
        pieces, reading = real_pieces(real, text), embedder.read(text)
        assert list(reading.unknown) == [place for piece, place in pieces if piece == "[UNK]"]
        is_cut = real.tokenizer.encode(text).overflowing and text[pieces[-1][1][1] :].strip()
        assert reading.embedded_characters == (pieces[-1][1][1] if is_cut else len(text))


def marks(trace, stage):
    """Map each unseen offset of a stage's whole text to its cause."""
    found, base = {}, 0
    for window in map(trace.window, range(trace.window_count)):
        found |= {base + at: cause for start, end, cause in trace.unseen(window, stage) for at in range(start, end)}
        base += len(window.text(stage))
    return found


@pytest.mark.parametrize("overlap", [0, 100, 400])
def test_text_is_unseen_only_if_no_drawer_reads_it(with_model, real, overlap):
    text = "\n".join(prose(language, 2500) for language in ("Russian", "English", "Chinese"))
    trace = inspector.trace(text.replace("\n", "\r\n").encode(), mode="projects", chunk_overlap=overlap)
    read, unknown, start = set(), set(), -1
    for drawer in trace.drawers:
        start = text.index(drawer.content, start + 1)
        for piece, (first, stop) in real_pieces(real, drawer.content):
            (unknown if piece == "[UNK]" else read).update(range(start + first, start + stop))
    unseen = (at for at, character in enumerate(text) if at not in read and not character.isspace())
    expected = {at: Cause.UNKNOWN_TOKENS if at in unknown else Cause.PAST_WINDOW for at in unseen}
    found = marks(trace, trace.last_transform.number)
    assert {at: cause for at, cause in found.items() if not text[at].isspace()} == expected
    for stage in (trace.all_stages[RAW], trace.last):
        shown = "".join(stage.output[at] for at in marks(trace, stage.number))
        assert "".join(shown.split()) == "".join(text[at] for at in expected)
    for match in trace.why("октября"):
        at = len(text.replace("\n", "\r\n").encode()[: match.raw_offset].decode().replace("\r", ""))
        assert match.embedded == bool(match.drawers and at + 6 in read)


def as_from_a_worker(trace, *cover):
    here, there = (Trace(trace.source, trace.pipeline, *cover) for _ in range(2))
    here.adopt(pickle.loads(pickle.dumps(there.export())))
    return here


def test_blocks_give_what_one_run_gives(with_model):
    text = inspector.trace(prose("Russian", 90_000).replace("\n", " \r\n").encode(), mode="projects")
    talk = inspector.trace(chat(30), mode="convos")
    small_blocks = lambda source, plan: ChatBlocks(source, plan, block_bytes=8192)  # noqa: E731
    for trace, *cover in ([text], [talk, small_blocks]):
        one = whole(trace)
        for split in (Trace(trace.source, trace.pipeline, *cover), as_from_a_worker(trace, *cover)):
            split.prepare()
            assert marks(split, RAW) == marks(one, RAW) != {}
            assert (split.embedding, split.problems) == (one.embedding, one.problems)
            assert [match.embedded for match in split.why("до октября")] == [m.embedded for m in one.why("до октября")]
            assert not split.is_in_memory
    assert f"sample of {text.embedding.drawers_read} of {text.drawer_count} drawers" in text.problems[0].message


def test_a_turn_and_a_match_agree_with_the_drawers_of_a_chat(with_model, real):
    trace = inspector.trace(chat(6), mode="convos")
    conversation, expected = Conversation(trace.source), ""
    for drawer in trace.drawers:
        pieces = real_pieces(real, drawer.content)
        expected += "".join(drawer.content[slice(*place)] for piece, place in pieces if piece == "[UNK]")
        expected += drawer.content[pieces[-1][1][1] :]
        assert drawer.content[drawer.embedded_characters :].strip() == drawer.content[pieces[-1][1][1] :].strip()
    unseen = (
        turn.text[start:end]
        for turn in conversation.turns
        for start, end, _ in trace.unseen_in_turn(conversation, turn)
    )
    assert "".join("".join(unseen).split()) == "".join(expected.split())
    for drawer in (one for one in trace.drawers if one.embedded_characters < len(one.content) - 5):
        edge = drawer.embedded_characters
        up_to, beyond = drawer.content[edge - 60 : edge], drawer.content[edge - 60 : edge + 2]
        assert [trace.why(text)[0].embedded for text in (up_to, beyond)] == [True, False]


def test_the_warning_is_for_large_shares_and_its_size_fits(with_model, real):
    assert codes(inspector.trace(prose("English", 9000).encode() + " 🍅".encode(), mode="projects")) == []
    for code in (inspector.api, inspector.core.trace.trace, json.decoder):
        with open(code.__file__, "rb") as file:
            assert codes(inspector.trace(file.read(), mode="projects")) == []
    assert "not_embedded" not in codes(inspector.trace(chat(6), mode="projects"))  # raw JSON has another cure
    (unknown,) = inspector.trace(prose("Thai", 2000).encode(), mode="projects").problems
    assert "vocabulary" in unknown.message and "chunk_size" not in unknown.advice
    for language in ("Russian", "Chinese", "Korean"):
        for mode in ("projects", "convos"):
            data = (prose(language, 9000) + ".").replace("\n\n", "\n").encode()
            (warning,) = inspector.trace(data, mode=mode).problems
            assert (warning.code, warning.severity, warning.lost) == ("not_embedded", "warning", 0)
            size = int(re.search(r"chunk_size to (\d+)", warning.advice)[1])
            for tried, is_cut in ((size, False), (size * 5 // 4, True)):
                drawers = inspector.trace(data, mode=mode, chunk_size=tried).drawer_contents
                assert any(real.tokenizer.encode(one).overflowing for one in drawers) == is_cut


def test_the_advised_size_mends_a_real_palace(with_model, real, cli, write, tmp_path):
    notes = write("notes/garden.md", prose("Russian", 3000))
    write("notes/english.md", prose("English", 1500))

    def mine(palace, **config):
        folder = write(f"{palace}-settings/config.json", json.dumps(config)).parent
        arguments = ["mempalace", "--palace", str(tmp_path / palace), "mine", str(notes.parent), "--direct"]
        code = f"""
from chromadb.utils.embedding_functions import ONNXMiniLM_L6_V2 as Model
Model.DOWNLOAD_PATH = {str((with_model / FOLDER).parent)!r}  # it was worked out before the fork
from mempalace.cli import main
sys.argv = {arguments!r}
main()"""
        env = os.environ | {"MEMPALACE_CONFIG_DIR": str(folder), "ANONYMIZED_TELEMETRY": "False"}
        done = PYTHON_WITH_CHROMA.run(WITHOUT_AUTOCORRECT + code, env=env, timeout=300)
        assert done.returncode == 0, done.stderr
        return json.loads(cli("drawers", palace, "--json").out)["drawers"]

    def warnings(*command, key="sources", **env):
        found = json.loads(cli(*command, "--json", env=env).out)
        assert found["embedder"] == {"name": "minilm", "window": 254, "unknown": None}
        return [finding for entry in found[key] for finding in entry["findings"] if finding["code"] == "not_embedded"]

    (predicted,) = warnings("scan", "notes", key="files")
    before = mine("old")
    assert any(one["embedded_characters"] < len(one["content"]) for one in before)
    assert warnings("audit", "old", MEMPALACE_EMBEDDING_MODEL="openai-compat")[0]["message"] == predicted["message"]
    size = int(re.search(r"chunk_size to (\d+)", predicted["advice"])[1])
    write("notes/more/kitchen.md", prose("Chinese", 900))
    scanned, audited = cli("scan", "notes").out, cli("audit", "old").out
    assert "have a problem: 2 unseen." in scanned and scanned.count("(not_embedded).") == 1
    assert "Set chunk_size to" in audited and "no true copy" not in audited
    (notes.parent / "more/kitchen.md").unlink()
    assert [one["content"] for one in mine("old", chunk_size=size)] == [one["content"] for one in before]
    after = mine("new", chunk_size=size)
    assert len(after) > len(before) and not any(real.tokenizer.encode(one["content"]).overflowing for one in after)
    assert all(one["embedded_characters"] == len(one["content"]) for one in after)
    assert warnings("audit", "new") == []  # by its drawers, although this machine's chunk size is the default
    notes.unlink()
    assert warnings("audit", "old")[0]["message"] == predicted["message"]


def test_an_unknown_embedder_is_explained_once_and_leaves_sources_checked(cli, write):
    for name in "ab":
        write(f"notes/{name}.md", prose("Russian", 2000, name))
    done = cli("scan", "notes")
    assert (done.out + done.err).count("files are not on this machine") == 1 and "No problem was found" in done.out
    found = json.loads(cli("scan", "notes", "--json", env={"MEMPALACE_EMBEDDING_MODEL": "openai-compat"}).out)
    assert "server" in found["embedder"]["unknown"] and [entry["not_checked"] for entry in found["files"]] == [[], []]
    trace = inspector.trace(prose("Russian", 2000).encode(), mode="projects")
    assert (trace.embedding, trace.drawers[0].embedded_characters, trace.why("но")[0].embedded) == (None, None, None)
    assert trace.unseen(trace.window(0), RAW) == [] and inspector.trace(b"no mine").embedder is None


def test_a_damaged_tokenizer_or_a_missing_package_is_a_reason(write, tmp_path, monkeypatch):
    write(f"{FOLDER}/tokenizer.json", '{"version": ')
    for name, value in home_variables(tmp_path).items():
        monkeypatch.setenv(name, value)
    assert "cannot be read" in find_embedder().reason
    assert find_embedder("all-minilm-l6-v2") == find_embedder()  # as older palaces record it
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    assert "is not installed" in find_embedder().reason


def test_embeddinggemma_is_found_in_the_hugging_face_cache(cli, write, tmp_path):
    """Its own tokenizer is not to be had in CI, so one that has a piece for each letter stands in its place."""
    from tokenizers import Tokenizer, models

    repository, prefix = "hub/models--onnx-community--embeddinggemma-300m-ONNX", "task: sentence similarity | query: "
    write("long.md", "ab" * 1500)
    env = {"MEMPALACE_EMBEDDING_MODEL": "embeddinggemma", "HF_HUB_CACHE": str(tmp_path / "hub")}

    def edges():
        drawers = json.loads(cli("drawers", "long.md", "--chunk-size", "2500", "--json", env=env).out)["drawers"]
        return [drawer["embedded_characters"] for drawer in drawers]

    assert edges() == [None, None]
    letters = {letter: number for number, letter in enumerate(dict.fromkeys(prefix + "ab"))}
    write(f"{repository}/refs/main", "0" * 40)
    write(f"{repository}/snapshots/{'0' * 40}/tokenizer.json", Tokenizer(models.BPE(letters, [])).to_str())
    assert edges() == [2046 - len(prefix), 600]
