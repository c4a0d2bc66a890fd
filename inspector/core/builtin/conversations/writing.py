"""Conversations written as records, and how many turns the later stages will leave of them."""

from inspector.core.accounts.assemble import Assembly
from inspector.core.builtin.conversations import chrome, tools, turns
from inspector.core.builtin.conversations.records import records
from inspector.core.chats.model import Conversation

STAGES = (
    tools.conversations_tool_result_omitted,
    tools.conversations_tool_result_truncate,
    tools.conversations_tool_call_shorten,
    turns.conversations_speaker_role_assignment,
    tools.conversations_synthesized_marker,
    turns.conversations_join_blocks,
    chrome.conversations_strip_tool_chrome,
    turns.conversations_merge_turns,
)
"""What happens between reading and spellcheck, in order."""


def write(out: Assembly, chat_format: str, conversations: list[Conversation], mark: str) -> None:
    for number, conversation in enumerate(conversations):
        out.write(("\n" if number else "") + f"{mark}conversation\t{chat_format}")
        for message in conversation:
            out.write(f"\n{mark}{message.role}\t")
            for index, block in enumerate(message.blocks):
                if index or block.label != "text":
                    out.write(f"\n{mark}{block.label}\t")
                out.add(block.draft)


def leaves_two_turns(chat_format: str, conversation: Conversation, mark: str) -> bool:
    """MemPalace counts turns after cleaning and merging them. The first few messages nearly always settle it."""
    count = 4
    while True:
        trial = Assembly("")
        write(trial, chat_format, [conversation[:count]], mark)
        text = trial.effect().output
        for stage in STAGES:
            text = stage(text)
        enough = len(records(text)) > 2
        if enough or count >= len(conversation):
            return enough
        count *= 8
