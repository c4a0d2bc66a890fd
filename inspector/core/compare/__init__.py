"""What two versions of MemPalace would each store of the same files."""
