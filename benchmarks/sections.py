"""Running the sections of a benchmark that the command line names."""

import sys


def run_sections(*sections):
    """Each is a function. With none named, all run."""
    by_name = {section.__name__: section for section in sections}
    for name in sys.argv[1:]:
        if name not in by_name:
            sys.exit(f"There is no section {name!r}. Choose from: {', '.join(by_name)}")
    for name in sys.argv[1:] or by_name:
        by_name[name]()
