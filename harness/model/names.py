"""Checks the names of schemes, and sorts names as people expect."""

import re
from collections.abc import Sequence

from kyberbench.common.params import ML_KEM_ANY, SCHEMES, Scheme
from kyberbench.common.signatures import SIGNATURE_SCHEMES
from kyberbench.harness.model.errors import InputError, proper_name

KEM_SCHEMES = {**SCHEMES, ML_KEM_ANY.name: ML_KEM_ANY}


def natural_key(name: str) -> list[str | int]:
    """Sorts `x-4` before `x-16`."""
    return [int(part) if n % 2 else part for n, part in enumerate(re.split(r"([0-9]+)", name))]


def listed_first(name: str | None, known: Sequence[str | None]) -> tuple[int, str]:
    """A key that sorts names as `known` lists them, and then any others alphabetically."""
    return (known.index(name) if name in known else len(known)), name or ""


def scheme_name(name: str) -> str:
    """The proper name of a KEM or a signature scheme."""
    return proper_name("scheme", name, [*KEM_SCHEMES, *SIGNATURE_SCHEMES])


def find_scheme(name: str) -> Scheme:
    if scheme_name(name) not in KEM_SCHEMES:
        raise InputError(
            f"{name} is a signature scheme, and this needs one of {', '.join(KEM_SCHEMES)}"
        )
    return KEM_SCHEMES[name.lower()]
