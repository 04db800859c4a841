"""`make bench`: prints the figures in docs/performance.md. Name parts to run only those."""

import argparse
import shutil
from pathlib import Path

from benchmarks import audits, commands, watching
from benchmarks.running import WORK, row

PARTS = {
    "audit": audits.against_ccusage,
    "commands": commands.everyday,
    "plugin": commands.resident_hook,
    "alert": watching.write_to_alert,
    "idle": watching.idle,
    "scale": lambda: (audits.at_scale(), watching.at_scale()),
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", help=f"of: {', '.join(PARTS)}; the default is all but scale")
parser.add_argument(
    "--tree", type=Path, action="append", default=[], help="a scratch HOME with one host to audit"
)
arguments = parser.parse_args()
row("Measure", "Result", "Ratio")
row("---", "---", "---")
for name in arguments.parts or ([] if arguments.tree else list(PARTS)[:-1]):
    PARTS[name]()
for home in arguments.tree:
    audits.on_tree(home)
shutil.rmtree(WORK / "state")
