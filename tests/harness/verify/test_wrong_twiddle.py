import pytest

from kyberbench.archs.serial_bram import SERIAL_BRAM_1, layout
from kyberbench.common.params import SCHEMES, Q
from kyberbench.harness.gate import GateFailure, check_kem


@pytest.fixture(autouse=True)
def one_wrong_twiddle(monkeypatch):
    right = layout.twiddle

    def twiddle(layer, index):
        return (right(layer, index) + (layer == 1 and index // 4 == 50)) % Q

    monkeypatch.setattr(layout, "twiddle", twiddle)


@pytest.mark.end_to_end
def test_the_kem_fails_at_the_first_wrong_byte():
    # Coefficient 200 starts at byte 300.
    with pytest.raises(GateFailure, match="^KAT record 0, keygen: ek differs at byte 300: got"):
        check_kem(SERIAL_BRAM_1.kem(SCHEMES["kyber-512"]), timeout=600)


@pytest.mark.end_to_end
def test_the_multiplier_fails_at_the_first_wrong_coefficient_with_a_waveform(cli, tmp_path):
    result = cli(f"verify serial-bram-1 --waveform {tmp_path}/wrong.vcd", status=1)
    assert "NTT case 0, slot 0: coefficient 200 " in result.stdout
    assert "4 of 256 differ" in result.stdout
    assert " read_data " in (tmp_path / "wrong.vcd").read_text()
