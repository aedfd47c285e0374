"""The files of a report, and how those in a folder differ from them."""

import json
from collections.abc import Mapping
from pathlib import Path

from kyberbench.harness.model.files import write_text
from kyberbench.harness.model.report_settings import SETTINGS_FILE, ReportSettings
from kyberbench.harness.reports import latex
from kyberbench.harness.reports.formats import csv, markdown
from kyberbench.harness.reports.pictures import SUFFIXES, Picture, pictures
from kyberbench.harness.reports.study import Study
from kyberbench.harness.reports.tables import TABLES
from kyberbench.harness.reports.webpage import webpage

# None is a file that the report once had, and has no longer.
Files = dict[Path, str | bytes | None]

# published.csv is what users call their own figures, and they may keep them in the folder.
STEMS = {"published": "beside-published"}
CSV_ONLY = ("conformance", "modules", "seeds")


def table_files(study: Study) -> dict[str, str]:
    files = {"macros.tex": latex.macros(study)}
    for name, build in TABLES.items():
        stem, table = STEMS.get(name, name), build(study)
        files[f"{stem}.csv"] = csv(table)
        if name in CSV_ONLY or table.rows.empty:
            continue
        files[f"{stem}.md"] = markdown(table.views())
        if name in ("ranking", "ablation", "levels", "leakage", "fidelity"):
            continue
        parts = dict(latex.tables(name, table))
        files[f"{stem}.tex"] = "".join(parts.values())
        for group, text in parts.items() if name not in ("activity", "board") else ():
            scheme = group.scheme or (None if group.target else "multiplier")
            files[f"latex/{latex.slug(stem, group.target, scheme)[: latex.LONGEST_NAME]}.tex"] = (
                text
            )
    return files


def picture_files(picture: Picture, folder: Path, digests: Mapping[str, str]) -> dict[str, bytes]:
    """Drawing is slow, so files whose digests show them to be current are kept."""
    names = {suffix: f"plots/{picture.name}.{suffix}" for suffix in SUFFIXES}
    paths = {name: folder / name for name in names.values()}
    kept = {name: path.read_bytes() for name, path in paths.items() if path.is_file()}
    if all(name in kept and picture.digest(kept[name]) == digests.get(name) for name in paths):
        return kept
    return {names[suffix]: image for suffix, image in picture.draw().items()}


def report_files(folder: Path, study: Study, settings: ReportSettings) -> Files:
    """What `folder` should hold. `settings.files` says what the last report left in it."""
    files: dict[str, str | bytes] = {**table_files(study)}
    digests: dict[str, str] = {}
    plots = {}
    for picture in pictures(study):
        images = picture_files(picture, folder, settings.files)
        files |= images
        digests |= {name: picture.digest(image) for name, image in images.items()}
        plots[picture.name] = images[f"plots/{picture.name}.svg"]
    files["report.html"] = webpage(study, plots)
    written = {name: digests.get(name, "") for name in sorted(files)}
    content = settings.model_copy(update={"files": written}).model_dump(exclude_none=True)
    files[SETTINGS_FILE] = json.dumps(content, indent=1) + "\n"
    gone: Files = {folder / name: None for name in settings.files if name not in files}
    return gone | {folder / name: text for name, text in files.items()}


def differs(path: Path, content: str | bytes | None) -> bool:
    if content is None or not path.exists():
        return path.exists() or content is not None
    if isinstance(content, bytes):
        return path.read_bytes() != content
    return path.read_text(encoding="utf-8-sig", errors="replace") != content


def outdated(files: Files) -> Files:
    return {path: content for path, content in files.items() if differs(path, content)}


def save(files: Files) -> None:
    for path, content in files.items():
        if content is None:
            path.unlink()
        elif isinstance(content, str):
            write_text(path, content)
        else:  # One that is cut short fails its digest, and is drawn again.
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
