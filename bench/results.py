"""Results as a CSV file, with a row for each case. Times are in milliseconds, and a missing one is empty."""

import csv
from pathlib import Path

from peers import PEERS

COLUMNS = ["family", "case", "machine", "wick", "floor", *PEERS, "cub", "best peer", "ratio"]
LEVEL = 0.95  # a lower ratio is a loss

Row = dict[str, str]


def read(path: Path) -> dict[str, Row]:
    """By the names of the cases."""
    with path.open(newline="") as file:
        return {row["case"]: row for row in csv.DictReader(file)}


def record(path: Path, row: Row) -> None:
    """Adds the row, or replaces that of its case."""
    rows = (read(path) if path.exists() else {}) | {row["case"]: row}
    partial = path.with_name(f"{path.name}.partial")
    with partial.open("w", newline="") as file:
        writer = csv.DictWriter(file, COLUMNS, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows.values())
    partial.replace(path)
