"""Fitting text to a width in terminal cells, of which a wide character takes two."""

from rich.cells import cell_len, chop_cells, set_cell_size


def clip(text: str, width: int) -> str:
    return text if cell_len(text) <= width else set_cell_size(text, width - 1) + "…"


def wrap(text: str, width: int) -> list[str]:
    lines = [""]
    for index, word in enumerate(text.split(" ")):
        if not index or cell_len(lines[-1]) + 1 + cell_len(word) <= width:
            lines[-1] += " " * bool(index) + word
        else:
            lines.append(word)
    return [
        piece for line in lines for piece in (chop_cells(line, max(width, 2)) if cell_len(line) > width else [line])
    ]
