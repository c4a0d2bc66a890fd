"""Setting what a preview lists beside what a palace holds."""

from collections import Counter

from inspector.core.palace.store import open_palace


def drawers_in(palace):
    store = open_palace(palace)
    texts = store.all_texts()
    return Counter(
        (*map(row.metadata.get, ("source_file", "wing", "room")), texts[row.key])
        for row in store.rows()
        if row.metadata.get("ingest_mode") != "registry"
    )


def applied(drawers, preview):
    """Make the changes that a preview lists."""

    def keys(way, wing="wing", room="room"):
        return Counter((one["source_file"], one[wing], one[room], one["content"]) for one in preview[way])

    leaving = keys("removed") + keys("moved", "from_wing", "from_room")
    assert leaving <= drawers
    return drawers - leaving + keys("added") + keys("moved")
