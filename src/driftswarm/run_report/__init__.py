"""The report of one run: a page from its log or checkpoint, and a short form for notebooks."""
