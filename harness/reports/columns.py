"""The columns that are not a point's figures, and how any cell reads."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from kyberbench.harness.model.figures import Column

Row = dict[str, Any]

OTHER_COLUMNS = (
    Column("design", "Design"),
    Column("scheme", "Scheme"),
    Column("target", "Target"),
    Column("status", "Status"),
    Column("stale", "Stale"),
    Column("level", "Level"),
    Column("note", "Note"),
    Column("rtl", "RTL"),
    Column("deviations", "Deviations"),
    Column("check", "Check"),
    Column("result", "Result"),
    Column("command", "Command"),
    Column("keccak_floor", "Keccak floor", format=".0f", short_heading="Floor"),
    Column("keccak", "Keccak", format=".0f"),
    Column("sampler", "Sampler", format=".0f"),
    Column("multiplier", "Multiplier", format=".0f"),
    Column("io", "I/O", format=".0f"),
    Column("board", "Board"),
    Column("evidence", "Evidence"),
    Column("simulated_cycles", "Simulated", format=".0f"),
    Column("clock_mhz", "MHz", format=".4g"),
    Column("first_order_leak", "First-order leak"),
    Column("leaks", "Leaks"),
    Column("test", "Test"),
    Column("order", "Order", format=".0f"),
    Column("traces", "Traces", format=".0f"),
    Column("max_t", "Largest |t|", format=".1f"),
    Column("threshold", "Threshold", format=".1f"),
    Column("traces_to_leak", "Traces to leak", format=".0f"),
    Column("cycle", "Cycle", format=".0f"),
    Column("step", "Step"),
    Column("register", "Register"),
    Column("module", "Module"),
    Column("seed", "Seed", format=".0f"),
    Column("start", "From"),
    Column("end", "To"),
    Column("logic_ns", "Logic (ns)", format=".2f"),
    Column("routing_ns", "Routing (ns)", format=".2f"),
    Column("measure", "Measure"),
    Column("area", "Area", format=".5g"),
    Column("area_time", "Area x time", format=".3g"),
    Column("rank", "Rank", format=".0f"),
    Column("rival", "Best other design"),
    Column("ratio", "Ratio", format=".2f"),
    Column("outside_rival", "Best design of others"),
    Column("outside_ratio", "Ratio to that", format=".3f"),
    Column("lut_ratio", "LUT ratio", format=".2f"),
    Column("variant", "Variant"),
    Column("change", "Change"),
    Column("cycles_ratio", "Cycle ratio", format=".2f"),
    Column("ens_ratio", "ENS ratio", format=".2f"),
    Column("ens_cycles_ratio", "ENS x cycles ratio", format=".2f"),
    Column("figure", "Count"),
    Column("paper_cycles", "Paper's", format=".0f"),
    Column("cause", "Cause"),
    Column("depends_on_weights", "Does the order depend on the weights?"),
    Column("origin", "Origin"),
    Column("label", "Figures", short_heading=""),
    Column("work", "Work"),
    Column("device", "Device"),
    Column("covers", "Covers"),
    Column("source", "Source"),
    Column("citation", "Citation"),
)


def table_of(rows: Iterable[Row], columns: Iterable[str] = ()) -> pd.DataFrame:
    """A table that has at least these columns. Its cells keep their Python types."""
    table = pd.DataFrame(list(rows), dtype=object)
    return table.reindex(columns=[*dict.fromkeys([*table.columns, *columns])]).astype(object)


def rows_of(table: pd.DataFrame) -> list[Row]:
    """An empty cell is None."""
    cells = table.astype(object).where(table.notna(), None)
    return [dict(zip(table.columns, row, strict=True)) for row in cells.to_numpy()]


def filled(table: pd.DataFrame, names: Iterable[str]) -> list[str]:
    """Those of the columns that hold anything."""
    counts = table.count()
    return [name for name in names if counts.get(name)]


def printable(text: str) -> str:
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


def cell(row: Row, column: Column) -> str:
    """A value as people read it."""
    value = row.get(column.name)
    if value is None:
        return ""
    if column.format is None:
        return printable(value)
    return format(value, ".2f" if row.get("origin") == "ratio" else column.format).rstrip(".")
