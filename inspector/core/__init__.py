"""Sources, pipelines, traces and checks. Standard library only: no terminal, no HTML."""
