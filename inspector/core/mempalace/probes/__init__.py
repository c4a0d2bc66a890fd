"""What runs beside the user's MemPalace, in a Python that may be 3.9 and have none of our dependencies.

A probe imports only the standard library, MemPalace, other probes and a few modules of `core/system/`. It takes and
returns plain data. Releases differ in what they have, so it asks them rather than go by their numbers.
"""
