"""Writing chats out as transcripts that MemPalace mines whole."""
