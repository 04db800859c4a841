import platform
import subprocess
import sys
from pathlib import Path

from benchmarks.running import SESSIONGUARD, WORK, Cost, environment, median, repeated, row, run
from benchmarks.trees import tree

AUDIT = [SESSIONGUARD, "audit", "--format", "json"]


def ccusage() -> Path:
    package = f"@ccusage/ccusage-{sys.platform}-{'x64' if platform.machine() == 'x86_64' else 'arm64'}"
    binary = WORK / "node_modules" / package / "bin" / "ccusage"
    if not binary.exists():
        subprocess.run(
            ["npm", "install", "--silent", "--ignore-scripts", "--prefix", WORK, f"{package}@20.0.24"],
            check=True,
        )
        binary.chmod(0o755)
    return binary


def first_audit(home: Path, times: int) -> Cost:
    """With no audit cache, after one run that brings the files into memory."""
    return median([run(AUDIT, environment(home)) for _ in range(times + 1)][1:])


def _compare(store: str, home: Path, title: str) -> Cost:
    summing, kept = [ccusage(), store, "daily", "--offline", "--json"], environment(home)
    # In turns, so that a busy spell on the machine slows all three. The first turn warms the caches.
    turns = [(run(summing, kept), run(AUDIT, environment(home)), run(AUDIT, kept)) for _ in range(22)]
    peer, first, again = (median(list(costs)) for costs in zip(*turns[1:], strict=True))
    # ccusage is quicker when it follows itself, so that is shown too.
    alone = repeated(summing, kept, 9)
    for name, cost in (("First", first), ("Repeat", again)):
        ratios = [f"{cost.seconds / each.seconds:.2f}x ({each.seconds:.2f} s)" for each in (peer, alone)]
        ratio = f"{ratios[0]} ccusage in turns, {ratios[1]} back to back"
        row(f"{name} audit, {title}", f"{cost.seconds:.2f} s, {cost.peak_mb:.0f} MB", ratio)
    return first


def on_tree(home: Path) -> None:
    """A HOME from elsewhere, such as one that holds copies of real transcripts."""
    for store in ("openclaw", "claude"):
        if (home / f".{store}").is_dir():
            _compare(store, home.absolute(), home.name)


def against_ccusage() -> None:
    seconds = {
        store: _compare(store, tree(WORK / f"{store}-500", store, 500), f"500 MB of {store}").seconds
        for store in ("openclaw", "claude")
    }
    small, large = (first_audit(tree(WORK / f"sqlite-{size}", "sqlite", size), 3) for size in (100, 500))
    row(
        "First audit, 500 MB in SQLite",
        f"{large.seconds:.2f} s",
        f"{large.seconds / seconds['openclaw']:.2f}x JSONL",
    )
    row(
        "First audit, 100 MB in SQLite",
        f"{small.seconds:.2f} s",
        f"{small.seconds / large.seconds:.2f}x 500 MB",
    )


def at_scale() -> None:
    base = first_audit(tree(WORK / "openclaw-500", "openclaw", 500), 3)
    cases = {
        "5 GB": tree(WORK / "openclaw-5000", "openclaw", 5000),
        "one session of 1 GB": tree(WORK / "one-session", "openclaw", sessions=1, calls=92_000),
        "50,000 files": tree(WORK / "many-files", "openclaw", sessions=50_000, calls=2),
    }
    for name, home in cases.items():
        cost = first_audit(home, 1)
        row(
            f"First audit, {name}",
            f"{cost.seconds:.1f} s, {cost.peak_mb:.0f} MB",
            f"{cost.seconds / base.seconds:.1f}x 500 MB",
        )
