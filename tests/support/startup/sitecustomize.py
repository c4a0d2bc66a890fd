"""What each Python of the tests runs as it starts, since `conftest.py` puts this folder on PYTHONPATH."""

import sys

# Jupyter installs this optional checker of IRIs, and jsonschema then spends two seconds on building its grammar.
# Chroma and nbformat import jsonschema, and neither checks an IRI.
sys.modules.setdefault("rfc3987_syntax", None)
