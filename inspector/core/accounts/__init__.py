"""What a transform did to its input, character by character, and the tools that write such an account."""
