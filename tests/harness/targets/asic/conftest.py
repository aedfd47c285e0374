import pytest

from tests.harness.targets.asic.mapping import OSU018
from tests.programs import require


@pytest.fixture(params=["sg13g2", "osu018"])
def liberty(request):
    if request.param == "osu018":
        require(OSU018.exists(), "qflow-tech-osu018")
        return OSU018
    return next(request.getfixturevalue("shared").glob("cells/sg13g2*.lib.gz"))
