import ctypes
import os
import subprocess
from functools import cache
from pathlib import Path

import pytest

from kyberbench.common.ip import registers as at
from kyberbench.harness.ip.package import export_ip
from kyberbench.harness.model.names import find_scheme
from tests.programs import program

HERE = Path(__file__).parent
BUILD_SECONDS = {"keccak-bound": 90, "half-width": 70, "compact": 30, "compact-wide": 40}
HOOK = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_size_t)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests of one build go to one worker, which compiles it once. A turn pays for that."""
    for item in items:
        if item.path.parent == HERE:
            item.add_marker(pytest.mark.ip)
            if build := getattr(item, "callspec", None) and item.callspec.params.get("build"):
                item.add_marker(pytest.mark.xdist_group(build.replace(" ", "_")))
                if item.get_closest_marker("slow") and "block" in item.fixturenames:
                    item.add_marker(pytest.mark.slow(seconds=BUILD_SECONDS[build.split()[0]]))


@pytest.fixture(scope="session")
def run():
    def run(folder, *argv):
        program(argv[0])
        done = subprocess.run(argv, cwd=folder, capture_output=True, text=True, timeout=1800)
        assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
        return done.stdout + done.stderr

    return run


@pytest.fixture(scope="session")
def export(tmp_path_factory):
    """Exports a build, which is "DESIGN SCHEME BUS", into a new folder."""

    def export(build, **options):
        folder = tmp_path_factory.mktemp("ip")
        for name, text in export_ip(*build.split(), **options).files.items():
            (folder / name).write_text(text)
        return folder

    return export


@pytest.fixture(scope="session")
def exported(export):
    return cache(export)


class Block:
    """The C driver, with its hooks on a block that Verilator simulates."""

    def __init__(self, folder, has_streams):
        self.library, self._folder = ctypes.CDLL(str(folder / "obj_dir/block.so")), folder
        self.library.step.restype, self.library.step.argtypes = ctypes.c_uint64, [ctypes.c_uint64]
        self.has_streams, self.header = has_streams, (folder / "kem_ip.h").read_text()
        self._names = ["read", "write", *["send", "receive"] * has_streams, "random", "wait"]
        self._random = HOOK(lambda _, to, count: ctypes.memmove(to, os.urandom(count), count) * 0)
        self.power_up()

    def power_up(self):
        self.connect()
        self.library.reset()

    def connect(self, tests_keypairs=0, **hooks):
        self._hooks = {"random": self._random, **hooks}
        found = (
            self._hooks[name] if name in self._hooks else getattr(self.library, f"{name}_hook")
            for name in self._names
        )
        pointers = [ctypes.cast(each, ctypes.c_void_p) for each in found]
        self.device = (ctypes.c_void_p * (len(pointers) + 3))(*pointers, None, tests_keypairs, None)

    def call(self, function, *arguments):
        """A `range` stands for an output of that many bytes. Gives the result, then those."""
        outputs = {
            n: ctypes.create_string_buffer(b"\xaa" * len(each), len(each))
            for n, each in enumerate(arguments)
            if isinstance(each, range)
        }
        passed = [outputs.get(n, each) for n, each in enumerate(arguments)]
        if function.startswith("crypto_kem"):
            result = getattr(self.library, function)(*passed)
        else:
            result = getattr(self.library, f"kem_ip_{function}")(self.device, *passed)
        return (result, *(each.raw for each in outputs.values())) if outputs else result

    def read(self, offset):
        """The word, or None for a bus error."""
        word = ctypes.c_uint32()
        is_refused = self.library.read_hook(None, offset, ctypes.byref(word))
        assert not (is_refused and word.value)
        return None if is_refused else word.value

    def write(self, offset, word):
        """Whether it was accepted."""
        return not self.library.write_hook(None, offset, ctypes.c_uint32(word))

    def status(self):
        return at.STATUS.layout.from_bits(self.read(at.STATUS.offset))

    def state(self):
        self.library.dump(bytes(path := self._folder / "state.txt"))
        lines = (line.rpartition(" ") for line in path.read_text().splitlines())
        return {name: bytes.fromhex(value) for name, _, value in lines}


@pytest.fixture(scope="session")
def compile_block(run):
    def compile_block(folder, build, shows_state=True):
        bus = build.split()[-1]
        strict = ["-std=c99", "-Wall", "-Wextra", "-Wconversion", "-pedantic", "-Werror"]
        run(folder, "cc", *strict, "-O2", "-fPIC", "-c", "kem_ip.c")
        flags = ["-CFLAGS", f"-std=c++17 -fPIC -D{bus.upper().replace('-', '_')}"]
        # A small model spends its time in Verilator's own library.
        levels = "OPT_FAST=-O1 OPT_GLOBAL=-O0" if shows_state else "OPT_FAST=-O2 OPT_GLOBAL=-O1"
        flags += ["-LDFLAGS", "-shared -Wl,-Bsymbolic", "-MAKEFLAGS", levels]
        files = ["kem_ip.v", str(HERE / "host.cc"), str(folder / "kem_ip.o"), "-o", "block.so"]
        flags += ["--public-flat-rw"] * shows_state
        run(folder, "verilator", "--cc", "--exe", "--build", *flags, *files)
        return Block(folder, bus == "axi4-stream")

    return compile_block


@pytest.fixture(scope="session")
def blocks(exported, compile_block):
    return cache(lambda build: compile_block(exported(build), build))


@pytest.fixture
def block(blocks, build):
    found = blocks(build)
    found.power_up()
    return found


def pytest_generate_tests(metafunc):
    """A test that takes a `build` runs on each. The quick run has both families and each bus."""
    if "build" in metafunc.fixturenames:
        quick = ["keccak-bound ml-kem-any axi4-stream", "compact ml-kem-any wishbone"]
        quick += ["compact ml-kem-512 axi4-lite"]
        slow = ["keccak-bound ml-kem-any axi4-lite", "keccak-bound kyber-768 wishbone"]
        slow += ["compact ml-kem-any axi4-stream", "compact-wide ml-kem-any axi4-lite"]
        slow += ["half-width ml-kem-any wishbone"]
        marked = [pytest.param(each, marks=pytest.mark.slow(seconds=20)) for each in slow]
        metafunc.parametrize("build", quick + marked)


@pytest.fixture
def members(build):
    return [find_scheme(each.name) for each in find_scheme(build.split()[1]).members]
