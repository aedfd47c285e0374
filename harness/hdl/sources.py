"""Gathers a manifest's sources, and the files that they name, under names fit for a script."""

import codecs
import hashlib
import os
import re
from collections.abc import Iterable
from functools import cached_property
from os.path import isdir, isfile  # Unlike a Path's, they take a string too long for a name.
from pathlib import Path, PureWindowsPath

from kyberbench.harness.hdl.file_lists import VHDL_SUFFIXES, Source, list_sources
from kyberbench.harness.hdl.project import MAX_FILES, FieldError, HdlProject
from kyberbench.harness.model.errors import not_in_design

MAX_SOURCE_MIB = 32
MAX_CHAIN = 64  # How many files may lead to one, each by naming the next.
MAX_PARENTS = 8  # How often a name in the Verilog may climb with `..`.
OWN = "kyberbench"  # Starts the name of each file that isn't the user's.

COMMENT_OR_STRING = re.compile(r'//[^\n]*|/\*.*?(?:\*/|\Z)|"((?:[^"\\\n]|\\.)*)"', re.DOTALL)
VHDL_COMMENT_OR_STRING = re.compile(r"""--[^\n]*|/\*.*?\*/|'"'|"([^"\n]*)\"""", re.DOTALL)
# A byte that is not UTF-8. In Shift JIS and GBK, the second byte of a character may be a backslash.
_STRAY_BYTE = re.compile("[\udc80-\udcff]")
_STRAY_CHARACTER = re.compile(_STRAY_BYTE.pattern + r"\\?")


class Sources:
    """`files` holds contents by the name that a tool opens.

    A source gets a plain name, under which `verilog` or `vhdl` has its own. Any string in it that
    names a file, as those of `include and $readmemh do, brings that file along under that string.
    """

    def __init__(self, project: HdlProject, folder: Path, strings: Iterable[str]) -> None:
        listed = list_sources(project, folder)
        self.project, self.folder = project, folder
        self.defines = listed.defines | project.defines
        self.files: dict[str, bytes] = {}
        self.verilog: dict[str, str] = {}
        self.vhdl: dict[str, str] = {}
        included = [folder / name for name in project.include_dirs]
        self._folders = [folder, *included, *listed.include_dirs]
        self.origins: dict[str, Path] = {}
        for number, path in enumerate(included, 1):
            if not isdir(path):
                raise FieldError(f"include_dirs.{number}", _not_found("folder", path))
        for source in listed.sources:
            self._add_source(source)
        for number, name in enumerate(project.data, 1):
            if not isfile(folder / name):
                raise FieldError(f"data.{number}", _not_found("file", folder / name))
            if not _is_relative(name):
                advice = "give it relative to the manifest, as the Verilog does"
                raise FieldError(f"data.{number}", advice)
            self._add(name, folder / name, is_verilog=bool(self.verilog))
        for string in strings:
            beside = dict.fromkeys(source.path.parent for source in listed.sources)
            self._add_named(string, beside, is_verilog=bool(self.verilog))

    def _add_source(self, source: Source) -> None:
        if not isfile(source.path):
            raise FieldError(source.field, _not_found("file", source.path))
        suffix = source.path.suffix.lower()
        if suffix in VHDL_SUFFIXES:
            self.vhdl[plain := f"{OWN}_source{len(self.vhdl)}.vhd"] = source.name
        else:
            suffix = ".sv" if suffix in (".sv", ".svh") else ".v"
            self.verilog[plain := f"{OWN}_source{len(self.verilog)}{suffix}"] = source.name
        self._add(plain, source.path, is_verilog=plain in self.verilog)

    def own_names(self, message: str) -> str:
        """A tool's message, with the names that the user gave the sources."""
        names = self.verilog | self.vhdl
        return re.sub(rf"{OWN}_source\d+\.\w+", lambda m: names.get(m[0], m[0]), message)

    def _add_named(
        self, name: str, beside: Iterable[Path], *, is_verilog: bool, depth: int = 0
    ) -> str:
        """Brings along any file that a string names, and gives the name by which to open it."""
        paths = (folder / name for folder in (*beside, *self._folders))
        path = next(filter(isfile, paths), None)
        if not (path and _is_relative(name)):
            if name not in self.files and (listed := self._data_called(name)):
                return listed
            if not path:
                return name
            name = f"{OWN}_{hashlib.sha256(os.fsencode(name)).hexdigest()[:8]}"
        if name not in self.files:
            self._add(name, path, is_verilog=is_verilog, depth=depth)
        elif not path.samefile(self.origins[name]):
            both = f"{self.origins[name]} and {path}"
            raise FieldError("sources", f"the Verilog calls both {both} {name!r}; rename one")
        return name

    def _add(self, name: str, path: Path, *, is_verilog: bool, depth: int = 0) -> None:
        """`is_verilog` says that a reader of Verilog will open the file, and not GHDL."""
        size = path.stat().st_size + sum(map(len, self.files.values()))
        if size > MAX_SOURCE_MIB << 20 or len(self.files) >= MAX_FILES:
            limit = f"{MAX_FILES} files and {MAX_SOURCE_MIB} MiB in all"
            raise FieldError("sources", f"{path} is past the limit of {limit}; list only the RTL")
        if depth > MAX_CHAIN:
            raise FieldError("sources", f"{path} is included more than {MAX_CHAIN} files deep")
        content = with_plain_lines(path.read_bytes())
        if b"\0" in content:
            raise FieldError("sources", f"{path} is not plain text; save it as UTF-8")
        if name in self.vhdl:
            content = _with_ascii_comments(content)
        elif is_verilog:
            content = _as_utf8(content)
        self.files[name], self.origins[name] = content, path
        syntax = VHDL_COMMENT_OR_STRING if name in self.vhdl else COMMENT_OR_STRING
        strings = syntax.findall(content.decode(errors="replace"))
        for string in dict.fromkeys(filter(None, strings)):
            known_as = self._add_named(
                string, [path.parent], is_verilog=is_verilog, depth=depth + 1
            )
            # GHDL can open a file anywhere, and a VHDL string may have a fixed length.
            if known_as != string and (is_verilog or known_as in self.project.data):
                old, new = (f'"{each}"'.encode() for each in (string, known_as))
                self.files[name] = self.files[name].replace(old, new)

    def _data_called(self, path: str) -> str | None:
        """A path on the author's machine stands for the file of that name in `data`."""
        wanted = PureWindowsPath(path).name
        return next((name for name in self.project.data if Path(name).name == wanted), None)

    @cached_property
    def code(self) -> str:
        """All the text, without comments and strings."""
        return "\n".join(without_comments(name, content) for name, content in self.files.items())

    def verilog_words(self) -> set[str]:
        """Every name in the Verilog sources, in lower case."""
        code = " ".join(without_comments(name, self.files[name]) for name in self.verilog)
        return set(re.findall(r"\w+", code.lower()))

    def names(self, pattern: str) -> list[str]:
        return list(dict.fromkeys(re.findall(pattern, self.code)))

    def write(self, scratch: Path) -> Path:
        """Writes the files within `scratch`, and gives the folder in which to run Yosys."""
        folder = scratch.joinpath(*[OWN] * MAX_PARENTS)
        folder.mkdir(parents=True)
        for name, content in self.files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        return folder


def with_plain_lines(content: bytes) -> bytes:
    """To Yosys, a CR alone would not end a line's comment."""
    return re.sub(rb"\r{1,2}\n|\r", b"\n", content.removeprefix(codecs.BOM_UTF8))


def _as_utf8(verilog: bytes) -> bytes:
    """slang takes a stray byte for the start of a character, and skips the code after it.

    A string keeps its bytes, as escapes.
    """

    def escape(byte: re.Match[str]) -> str:
        return f"\\{ord(byte[0]) & 0xFF:03o}"

    def with_escapes(found: re.Match[str]) -> str:
        return _STRAY_BYTE.sub(escape, found[0]) if found[1] else found[0]

    text = COMMENT_OR_STRING.sub(with_escapes, verilog.decode(errors="surrogateescape"))
    return _STRAY_CHARACTER.sub("\N{REPLACEMENT CHARACTER}", text).encode()


def _with_ascii_comments(vhdl: bytes) -> bytes:
    """GHDL reads Latin-1, in which some bytes of other encodings are illegal even in a comment."""

    def plain(found: re.Match[str]) -> str:
        is_comment = found[0].startswith(("--", "/*"))
        return re.sub("[\x80-\xff]", "?", found[0]) if is_comment else found[0]

    return VHDL_COMMENT_OR_STRING.sub(plain, vhdl.decode("latin-1")).encode("latin-1")


def without_comments(name: str, content: bytes) -> str:
    is_vhdl = name.lower().endswith(VHDL_SUFFIXES)
    syntax = VHDL_COMMENT_OR_STRING if is_vhdl else COMMENT_OR_STRING
    return syntax.sub(" ", with_plain_lines(content).decode(errors="replace"))


def _is_relative(name: str) -> bool:
    return not Path(name).anchor and Path(name).parts.count("..") <= MAX_PARENTS


def _not_found(kind: str, path: Path) -> str:
    if not isdir(path.parent):
        return f"there is no folder {path.parent}; paths are relative to the manifest"
    alike = sorted(each.name for each in path.parent.iterdir() if each.suffix == path.suffix)
    return f"in {path.parent}: {not_in_design(kind, path.name, alike)}"
