"""Names a cache entry after its inputs and the code that makes it.

No key needs a revision number, and none holds a path, so all checkouts share their entries.
"""

import ast
import dataclasses
import hashlib
import io
import pickle
import re
import sys
import sysconfig
from contextlib import suppress
from functools import cache
from importlib.util import find_spec, resolve_name
from pathlib import Path
from types import FunctionType

PACKAGE_FOLDER = Path(__file__).parents[2]
# Parsing every module would take half a second. This finds each import, and perhaps a few more.
_IMPORT = re.compile(r"^[ \t]*(?:from +([\w.]+) +)?import +(\([^)]*\)|(?:\\\n|.)*)", re.MULTILINE)


def content_key(kind: str, *inputs: object) -> str:
    return f"{kind}/{digest_of(*inputs)[:24]}"


def digest_of(*values: object) -> str:
    """Takes whatever can be pickled. A function or class stands for its `code_digest`."""
    pickler = _ByContent(stream := io.BytesIO(), protocol=4)
    pickler.fast = True  # Otherwise the bytes tell equal objects from identical ones.
    pickler.dump(values)
    return hashlib.sha256(stream.getvalue()).hexdigest()


class _ByContent(pickle.Pickler):
    def persistent_id(self, value: object) -> object:
        if isinstance(value, type | FunctionType):
            return value.__qualname__, code_digest(value.__module__)
        if isinstance(value, set | frozenset):
            return sorted(map(digest_of, value))
        if isinstance(value, Path) and value.is_file():
            return value.name, hashlib.sha256(value.read_bytes()).hexdigest()
        if dataclasses.is_dataclass(value):
            compared = (field.name for field in dataclasses.fields(value) if field.compare)
            return type(value), [getattr(value, name) for name in compared]
        return None


@cache
def code_digest(module: str) -> str:
    """Covers a module, all that it imports directly or not, and the data files beside those.

    Other installed packages are left out, so a key must have the version of any that matters.
    """
    found, pending = {}, [module]
    for name in pending:
        if name not in found and (path := _source_file(name, module)):
            found[name], imported = _read_module(name, path)
            # An imported name is a module, or else something that its module defines.
            pending += (n if _source_file(n, module) else n.rpartition(".")[0] for n in imported)
    return hashlib.sha256(repr(sorted(found.items())).encode()).hexdigest()


@cache
def statements_digest(path: Path) -> str:
    """Of one Python file, without its comments, docstrings and imports."""
    tree, left_out = ast.parse(path.read_bytes()), ast.Import | ast.ImportFrom
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            body = node.body[ast.get_docstring(node) is not None :]
            node.body = [statement for statement in body if not isinstance(statement, left_out)]
    return digest_of(ast.unparse(tree))


def forget_code() -> None:
    """Makes the next key follow the files as they are now."""
    for function in (code_digest, statements_digest, _module_file, _read_module, _data_digest):
        function.cache_clear()


def place_of(module: str) -> Path:
    """The folder of a package, or the file of a module. Nothing is imported to find it."""
    top, *inner = module.split(".")
    with suppress(ImportError, ValueError):
        if top == "kyberbench":
            return PACKAGE_FOLDER.joinpath(*inner)
        if spec := find_spec(top):
            return Path(
                next(iter(spec.submodule_search_locations or ()), spec.origin or ""), *inner
            )
    return Path()


def _source_file(name: str, importer: str) -> Path | None:
    """The file of a module of kyberbench's, or of the project that `importer` belongs to."""
    top, own_top = name.partition(".")[0], importer.partition(".")[0]
    if top == "kyberbench":
        return _module_file(place_of(name))
    if not name or own_top in ("kyberbench", *sys.stdlib_module_names):
        return None
    root = place_of(own_top).parent
    is_library = top != own_top and str(root) in sysconfig.get_paths().values()
    return None if is_library else _module_file(root.joinpath(*name.split(".")))


@cache
def _module_file(stem: Path) -> Path | None:
    files = (stem / "__init__.py", stem.with_name(f"{stem.name}.py"))
    return next(filter(Path.is_file, files), None)


@cache
def _read_module(name: str, path: Path) -> tuple[str, list[str]]:
    """Its digest, and the full names of what it imports."""
    package = name if path.stem == "__init__" else name.rpartition(".")[0]
    imported: list[str] = []
    for origin, listed in _IMPORT.findall(path.read_text("latin-1")):
        names = re.findall(r"\w[\w.]*|\*", listed)
        with suppress(ImportError):
            origin = origin and resolve_name(origin, package)
            imported += (f"{origin}.{each}" if origin else each for each in names)
    return source_digest(path) + (_data_digest(path.parent) if package else ""), imported


@cache
def _data_digest(package: Path) -> str:
    """Of the C++, Verilog, templates and scripts in a package's folder."""
    entries = (each for each in sorted(package.glob("[!._]*")) if each.suffix != ".py")
    marks = ("__init__.py", "records")  # Of another package, and of a result folder.
    return source_digest(*(each for each in entries if not any((each / m).exists() for m in marks)))


def source_digest(*paths: Path) -> str:
    """A digest of these files, and of all files in these folders, that is the same anywhere."""
    digest = hashlib.sha256()
    for path in paths:
        files = path.rglob("*") if path.is_dir() else [path]
        for name, file in sorted((file.relative_to(path).parts, file) for file in files):
            if file.is_file() and not any(part.startswith((".", "__pycache__")) for part in name):
                content = file.read_bytes().replace(b"\r\n", b"\n")
                digest.update(repr((name, len(content))).encode() + content)
    return digest.hexdigest()
