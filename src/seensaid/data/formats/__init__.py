"""One module per format. `layout` finds a dataset's files, and `registry` picks each one's format."""
