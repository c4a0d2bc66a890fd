"""The functions that run the commands. `arguments.py` names the module of each, and only that one is imported."""
