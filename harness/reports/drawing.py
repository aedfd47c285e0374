"""Draws with Matplotlib, which is slow to load. The same input gives the same bytes."""

import gc
import pickle
import sys
import warnings
from collections.abc import Mapping, Sequence
from functools import cache
from io import BytesIO
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from fontTools import subset
from matplotlib import font_manager, rc_context, style, ticker
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, StepPatch
from matplotlib.text import Text

Intervals = Sequence[tuple[int, int]]
Commands = Sequence[tuple[str, int, dict[str, Intervals]]]  # Name, cycles and each unit's spells.

FONT, LATIN_FONT = "DejaVu Sans", "DejaVu Sans, Latin only"
LATIN = {*map(chr, range(32, 127)), *"µ…\N{MINUS SIGN}"}
COLUMN_INCHES, PAGE_INCHES = 3.4, 7.0
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#777777", "#d55e00", "#cc79a7", "#56b4e9")
MARKERS = "osD^vPX<"
ORIGIN_MARKERS = {"kyberbench": "D", "rebuild": "o", "authors": "s"}
LABEL_POINTS = 6
BINS, BIN_GAP = 200, 8
STYLE = {
    "svg.hashsalt": "kyberbench",
    "svg.fonttype": "none",
    "pdf.fonttype": 42,  # Publishers refuse Type 3.
    "text.parse_math": False,
    "font.size": 7,
    "font.sans-serif": [FONT],
    "axes.titlesize": 8,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "savefig.dpi": 200,
}


@cache
def _add_latin_font() -> TemporaryDirectory[str]:
    """A PDF embeds a part of its font, and cutting that from the whole takes most of its time."""
    folder = TemporaryDirectory(ignore_cleanup_errors=True)
    options = subset.Options(legacy_kern=True, hinting=False)
    options.drop_tables += ["FFTM", "GDEF", "GPOS", "GSUB", "MATH"]
    subsetter, path = subset.Subsetter(options), str(Path(folder.name, "latin.ttf"))
    subsetter.populate(text="".join(LATIN))
    with subset.load_font(font_manager.findfont(FONT), options) as font:
        subsetter.subset(font)
        font.save(path)
    entry = font_manager.FontEntry(fname=path, name=LATIN_FONT, size="scalable")
    font_manager.fontManager.ttflist.append(entry)
    return folder  # The cache keeps it until the process ends.


def encode(figure: Figure, suffix: str) -> bytes:
    """As `svg` or `pdf`, without a date or a version."""
    left_out = ("Date", "Creator") if suffix == "svg" else ("CreationDate", "Creator", "Producer")
    output, font = BytesIO(), FONT
    if suffix == "pdf" and all(LATIN.issuperset(each.get_text()) for each in figure.findobj(Text)):
        _add_latin_font()
        font = LATIN_FONT
    with rc_context({"font.sans-serif": [font]}):
        figure.savefig(output, format=suffix, metadata=dict.fromkeys(left_out))
    return output.getvalue()


def draw(kind: str, content: Mapping[str, Any], files: Sequence[str]) -> dict[str, bytes]:
    """Each of the files, from the function `kind`, which takes the `content`."""
    with style.context(["default", STYLE]), warnings.catch_warnings():  # No user's matplotlibrc.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = globals()[kind](**content)
        return {name: encode(figure, name.rpartition(".")[2]) for name in files}


def _marks(number: int) -> dict[str, Any]:
    return {"color": COLOURS[number % len(COLOURS)], "marker": MARKERS[number % len(MARKERS)]}


def _legend(figure: Figure, lines: Sequence[Line2D], names: Sequence[str], **place: Any) -> None:
    legend = figure.legend(lines, ["x"] * len(lines), labelspacing=0.3, **place)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(name)  # Given directly, a name that starts with _ may be left out.


def area_time(
    title: str, origins: Mapping[str, Sequence[str]], layout: Mapping[str, Any]
) -> Figure:
    """`layout` is that of `front.Front`, whose unit is the size of the labels' font."""
    (width, height), points = layout["size"], layout["points"]
    inches = np.array([width, height]) * LABEL_POINTS / 72
    is_wide = inches[0] > COLUMN_INCHES
    lower_left, upper_right = np.array([0.6, 0.62 if is_wide else 0.9]), np.array([0.1, 0.22])
    whole = lower_left + inches + upper_right
    figure = Figure(figsize=tuple(whole))
    axes = figure.add_axes((*lower_left / whole, *inches / whole))
    axes.set(title=title, xlabel=layout["titles"][0], ylabel=layout["titles"][1])
    for axis, ticks in zip((axes.xaxis, axes.yaxis), layout["ticks"], strict=True):
        axis.set_ticks(*zip(*ticks, strict=True))
    axes.set(xlim=(0, width), ylim=(0, height))

    keys: dict[str, Line2D] = {}
    for rtl, (colour, name) in origins.items():
        if places := [point["place"] for point in points if point["rtl"] == rtl]:
            marks: dict[str, Any] = {
                "color": colour,
                "marker": ORIGIN_MARKERS[rtl],
                "markersize": 4,
            }
            (keys[name],) = axes.plot(*np.transpose(places), linestyle="", zorder=4, **marks)
    if front := sorted(point["place"] for point in points if point["is_on_front"]):
        (keys["Pareto front"],) = axes.step(*np.transpose(front), "k--", where="post", lw=0.6)
    by_design = {point["design"]: point for point in points}
    for family in layout["families"]:
        places, rtl = [by_design[each]["place"] for each in family], by_design[family[0]]["rtl"]
        axes.plot(*np.transpose(places), color=origins[rtl][0], linewidth=1.4, alpha=0.25)
        keys["Sizes of a family"] = Line2D([], [], color="#777777", linewidth=1.4, alpha=0.4)
    for line in layout["equal_products"]:
        ends = np.transpose(line["ends"])
        (keys["Equal area x time"],) = axes.plot(*ends, ":", color="#999999", lw=0.6, zorder=1)
        (across, down), (x, y) = np.diff(ends)[:, 0], line["ends"][1]
        text = axes.text(x, y, line["label"] + "  ", size=LABEL_POINTS - 1, ha="right", va="bottom")
        text.set(color="#777777", rotation=np.degrees(np.arctan2(down, across)))
        text.set_rotation_mode("anchor")
    for point in (each for each in points if "label_place" in each):
        colour, (x, y) = origins[point["rtl"]][0], point["label_place"]
        text = axes.text(x, y, point["label"], ha="center", va="center_baseline", zorder=5)
        text.set(size=LABEL_POINTS, color=colour)
        if point["leader"]:
            axes.plot(*np.transpose([point["place"], point["leader"]]), color=colour, lw=0.35)
    columns = len(keys) if is_wide else 2
    _legend(figure, list(keys.values()), list(keys), loc="lower center", ncols=columns, fontsize=6)
    return figure


def sensitivity(
    measures: Sequence[str],
    designs: Sequence[tuple[str, str, int]],
    panels: Mapping[str, Mapping[str, Sequence[tuple[int, float]]]],
) -> Figure:
    """`designs` holds each one's key in the panels, its name and the number of its style.

    A line's points are the number of a measure, and area x time over the best under it.
    """
    across = min(len(panels), 3)
    down = -(-len(panels) // across)
    width = COLUMN_INCHES if across == 1 else PAGE_INCHES
    figure = Figure(figsize=(width, 1.9 * down + 0.8), layout="constrained")
    for place, (title, lines) in enumerate(panels.items(), 1):
        axes = figure.add_subplot(down, across, place, title=title, yscale="log")
        for design, _, number in designs:
            if points := lines.get(design):
                axes.plot(*np.transpose(points), linewidth=0.8, markersize=3.5, **_marks(number))
        axes.set_xticks(range(len(measures)), measures)
        axes.yaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
        axes.yaxis.set_major_formatter(ticker.StrMethodFormatter("{x:.10g}"))
        axes.yaxis.set_minor_locator(ticker.NullLocator())
        axes.grid(linewidth=0.3, color="#dddddd")
    figure.supylabel("Area x time over the best", fontsize=7)
    keys = [Line2D([], [], linewidth=0.8, markersize=3.5, **_marks(n)) for *_, n in designs]
    names = [name for _, name, _ in designs]
    _legend(figure, keys, names, loc="outside lower center", ncols=2 if across == 1 else 5)
    return figure


def busy_share(intervals: Intervals, cycles: int) -> Any:
    """How much of each of `BINS` equal spans of the cycles a unit is busy."""
    edges, busy = [0], [0]
    for start, end in intervals:
        edges += [start, end]
        busy += [busy[-1], busy[-1] + end - start]
    return np.diff(np.interp(np.linspace(0, cycles, BINS + 1), edges, busy)) * BINS / max(cycles, 1)


def timelines(title: str, units: Sequence[str], designs: Sequence[tuple[str, Commands]]) -> Figure:
    """A band for each design, with a panel for each command.

    The bands are one image, which stays small however often the units start and stop.
    """
    band, panels = len(units) + 3, len(designs[0][1])
    lefts = range(0, (panels + 1) * (BINS + BIN_GAP), BINS + BIN_GAP)
    colours = [np.array(to_rgb(COLOURS[n % len(COLOURS)])) for n in range(len(units))]
    image = np.ones((band * len(designs), lefts[-1] - BIN_GAP, 3))
    bands_inches = 0.065 * len(image)
    height = bands_inches + 0.65
    figure = Figure(figsize=(PAGE_INCHES, height))
    axes = figure.add_axes((0.21, 0.35 / height, 0.78, bands_inches / height), title=title)
    for number, (name, commands) in enumerate(designs):
        top = number * band + 3
        axes.text(-BIN_GAP, top + (len(units) - 1) / 2, name, ha="right", va="center")
        for (left, right), (command, cycles, busy) in zip(pairwise(lefts), commands, strict=True):
            axes.text(left, top - 1, f"{command}: {cycles} cycles", fontsize=6)
            for row, (unit, colour) in enumerate(zip(units, colours, strict=True), top):
                share = busy_share(busy.get(unit, ()), cycles).clip(0, 1)[:, None]
                image[row, left : right - BIN_GAP] = share * colour + (1 - share) * 0.95
    axes.imshow((image * 255).round().astype(np.uint8), aspect="auto", interpolation="nearest")
    axes.set_axis_off()
    patches = [Patch(color=tuple(colour)) for colour in colours]
    figure.legend(patches, units, loc="lower center", ncols=len(units))
    return figure


def profile(title: str, commands: Commands, floors: Sequence[float]) -> Figure:
    """One design, cycle by cycle. Each command's panel shows its Keccak floor too."""
    figure = Figure(figsize=(7, 5.5), layout="constrained")
    figure.suptitle(title)
    panels = figure.subplots(len(commands), sharex=True)
    for (command, cycles, units), floor, panel in zip(commands, floors, panels, strict=True):
        for row, intervals in enumerate(units.values()):
            spans = [(start, end - start) for start, end in intervals]
            panel.broken_barh(spans, (row - 0.35, 0.7), color=COLOURS[row % len(COLOURS)], lw=0.2)
        panel.axvline(cycles, color="black", linewidth=0.8)
        panel.axvline(floor, color="black", linewidth=0.8, linestyle=":")
        panel.set_yticks(range(len(units)), list(units), fontsize=8)
        panel.set_ylim(len(units) - 0.5, -0.5)
        caption = f"{command}: {cycles} cycles; mean Keccak floor {floor:.0f} (dotted)"
        panel.set_title(caption, fontsize=9)
    panels[-1].set(xlim=(0, None), xlabel="Cycle, in KAT record 0")
    return figure


def leakage(title: str, panels: Sequence[Mapping[str, Any]], across: int) -> Figure:
    """|t| against time. A panel has a `title`, a `curve` over its `cycles`, and a `threshold`.

    Its axis ends just above `top`, so that an infinite t does not flatten the rest.
    """
    down = -(-len(panels) // across)
    height = 1.4 * down + 0.5
    figure = Figure(figsize=(PAGE_INCHES, height))
    # Fixed margins, since a constrained layout of this many panels takes longer than drawing them.
    top, bottom = 1 - 0.6 / height, 0.45 / height
    figure.subplots_adjust(0.08, bottom, 0.98, top, wspace=0.075 * across, hspace=0.7)
    for place, panel in enumerate(panels, 1):
        axes = figure.add_subplot(down, across, place, title=panel["title"], xlim=panel["cycles"])
        curve, threshold, (first, end) = panel["curve"], panel["threshold"], panel["cycles"]
        edges = np.linspace(first, end, len(curve) + 1)
        axes.add_artist(StepPatch(curve, edges, linewidth=0, color=COLOURS[0]))
        axes.axhline(threshold, linestyle="--", linewidth=0.7, color=COLOURS[4])
        axes.set_ylim(0, 1.1 * panel["top"])
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(ticker.MaxNLocator(4, steps=[1, 2, 5, 10], integer=True))
            axis.set_major_formatter(ticker.EngFormatter(sep=""))  # Short enough for the margins.
    figure.suptitle(title, y=1 - 0.05 / height, fontsize=8)
    caption = "Cycle of the command; the dashed line is the threshold"
    figure.supxlabel(caption, y=0.05 / height, fontsize=7)
    figure.supylabel("Largest |t|", x=0.005, fontsize=7)
    return figure


if __name__ == "__main__":  # A process of `pictures.drawn`.
    gc.set_threshold(100_000)
    parts = [draw(*order) for order in pickle.load(sys.stdin.buffer)]
    pickle.dump({name: image for part in parts for name, image in part.items()}, sys.stdout.buffer)
