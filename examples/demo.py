"""Both papers' methods beside their printed figures, our mended forms and our defaults.

python examples/demo.py [FOLDER]
"""

import sys

from rich.console import Console
from rich.markdown import Markdown

import driftswarm as ds

report = ds.study.reproduce("demo", out=sys.argv[1] if sys.argv[1:] else "demo", progress=True)
Console().print(Markdown(report.summary))
print(f"\nThe report, with figures: {report.html.resolve().as_uri()}")
