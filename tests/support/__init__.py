"""What the tests share: generators, checks, and drivers for the terminal, the browser and MemPalace."""
