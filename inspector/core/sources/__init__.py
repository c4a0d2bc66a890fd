"""From a path to source bytes: files, pipes, databases, archives, bundles and folders."""
