"""What each command does. `arguments.py` names the module of each, and only that one is imported."""
