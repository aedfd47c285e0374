"""What each Xilinx primitive does, in Python. Each function gives a case for the test bench."""

from collections import defaultdict

from kyberbench.harness.hdl.primitives.block_ram import PINS
from kyberbench.harness.hdl.primitives.catalogue import CATALOGUE, Bits

CLOCKS = {"CLK", "WCLK", "CLKARDCLK", "CLKBWRCLK"}
WRITE_MODES = ("WRITE_FIRST", "READ_FIRST", "NO_CHANGE")


def bits(value, width):
    return [value >> at & 1 for at in range(width)]


def number(digits):
    return sum(bit << at for at, bit in enumerate(digits))


def signed(value, width):
    return (value + (1 << width - 1)) % (1 << width) - (1 << width - 1)


def case(module, parameters, reference, **ties):
    """A primitive with every port driven, except for `ties`. An empty tie leaves a port open."""
    primitive = CATALOGUE[module]
    ties |= {port: "clk" for port in primitive.inputs if port in CLOCKS}
    inputs = {port: width for port, width in primitive.inputs.items() if port not in ties}
    return module, parameters, inputs, primitive.outputs, ties, reference


def bus(pins, name):
    return pins.get(name, number(pins.get(f"{name}{at}", 0) for at in range(8)))


def logic_cases(rng):
    def lut(module, size):
        init = rng.getrandbits(2**size)

        def reference(pins):
            whole, half = init >> bus(pins, "I") & 1, init >> bus(pins, "I") % 32 & 1
            return {"O6": whole, "O5": half} if module == "LUT6_2" else {"O": whole}

        return case(module, {"INIT": Bits(2**size, init)}, reference)

    def carry(pins):
        chain = [pins["CYINIT"]]
        for propagate, generate in zip(bits(pins["S"], 4), bits(pins["DI"], 4), strict=True):
            chain.append(chain[-1] if propagate else generate)
        return {"O": pins["S"] ^ number(chain[:4]), "CO": number(chain[1:])}

    yield from (lut(f"LUT{size}", size) for size in range(1, 7))
    yield lut("LUT6_2", 6)
    yield case("CARRY4", {}, carry, CI="")
    yield case("INV", {}, lambda pins: {"O": 1 - pins["I"]})
    yield case("MUXF7", {}, lambda pins: {"O": pins[f"I{pins['S']}"]})
    yield case("MUXF8", {}, lambda pins: {"O": pins[f"I{pins['S']}"]})
    yield case("MUXCY", {}, lambda pins: {"O": pins["CI" if pins["S"] else "DI"]})
    yield case("XORCY", {}, lambda pins: {"O": pins["CI"] ^ pins["LI"]})
    yield case("VCC", {}, lambda pins: {"P": 1})
    yield case("GND", {}, lambda pins: {"G": 0})


def flip_flop(module, reset, level, **ties):
    state = 1 - level

    def reference(pins):
        nonlocal state
        before = state
        state = level if pins.get(reset) else pins["D"] if pins.get("CE", 1) else state
        # The simulator samples before an asynchronous reset has settled.
        return {} if len(reset) > 1 and pins[reset] else {"Q": before}

    return case(module, {"INIT": Bits(1, state)}, reference, C="clk", **ties)


def shift_register(rng, module, depth):
    state = rng.getrandbits(depth)

    def reference(pins):
        nonlocal state
        outputs = {"Q": state >> bus(pins, "A") & 1, f"Q{depth - 1}": state >> depth - 1 & 1}
        state = (state << 1 | pins["D"]) % 2**depth if pins["CE"] else state
        return {port: outputs[port] for port in CATALOGUE[module].outputs}

    return case(module, {"INIT": Bits(depth, state)}, reference)


def lut_ram(rng, module):
    if module.endswith("M"):
        width, size, write = 2 if module == "RAM32M" else 1, 64, "ADDRD"
        ports = {f"DO{port}": (f"INIT_{port}", f"DI{port}", f"ADDR{port}") for port in "ABCD"}
    else:
        width, size, write = 1, int(module[3:-3]), "A"
        outputs = CATALOGUE[module].outputs
        ports = {port: ("INIT", "D", "DPRA" if port == "DPO" else "A") for port in outputs}
    inits = {init: Bits(size, rng.getrandbits(size)) for init, _, _ in ports.values()}
    state = {port: bits(inits[init].value, size) for port, (init, _, _) in ports.items()}

    def reference(pins):
        outputs = {}
        for port, (_, data, read) in ports.items():
            outputs[port] = number(state[port][bus(pins, read) * width :][:width])
            if pins["WE"]:
                at = bus(pins, write) * width
                state[port][at : at + width] = bits(pins[data], width)
        return outputs

    return case(module, inits, reference)


def dsp(opmode, registered, pre_adder=False):
    """P = (A or D + A) * B + (C or P). The other ports are open, and their registers are off."""
    off = "ADREG ALUMODEREG CARRYINREG CARRYINSELREG CREG DREG INMODEREG OPMODEREG".split()
    on = "AREG ACASCREG BREG BCASCREG MREG PREG".split()
    parameters = dict.fromkeys(off, 0) | dict.fromkeys(on, int(registered))
    parameters["USE_DPORT"] = "TRUE" if pre_adder else "FALSE"
    ties = dict.fromkeys(CATALOGUE["DSP48E1"].inputs.keys() - {"A", "B", "C", "D", "RSTP"}, "")
    ties |= {"OPMODE": f"7'b{opmode}", "INMODE": f"5'd{4 * pre_adder}"}
    ties |= dict.fromkeys(("CEA2", "CEB2", "CEM", "CEP"), "1'b1")
    a = b = m = p = 0

    def reference(pins):
        nonlocal a, b, m, p
        if not registered:
            product = signed(pins["A"] + pins["D"] * pre_adder, 25) * signed(pins["B"], 18)
            return {"P": (product + pins["C"]) % 2**48}
        before = p
        p = 0 if pins["RSTP"] else (m + (p if opmode.startswith("010") else pins["C"])) % 2**48
        a, b, m = pins["A"], pins["B"], signed(a, 25) * signed(b, 18)
        return {"P": before, "PCOUT": before}

    return case("DSP48E1", parameters, reference, **dict(sorted(ties.items())))


class Port:
    """One port of a memory that is a dictionary of bits."""

    def __init__(self, mode, stages, reset_value):
        self.mode, self.stages, self.reset_value = mode.upper(), stages, reset_value

    def clock(self, memory, places, writes, enable, latch_reset, regce, register_reset):
        if len(self.stages) > 1:
            last = self.stages[-2] if regce else self.stages[-1]
            self.stages[1:] = [*self.stages[:-2], self.reset_value if register_reset else last]
        if latch_reset:
            self.stages[0] = self.reset_value
        elif enable and not (writes and self.mode == "NO_CHANGE"):
            new = writes if self.mode == "WRITE_FIRST" else {}
            self.stages[0] = number(new.get(place, memory[place]) for place in places)


def block_ram(rng, module, widths, modes, registers=(0, 0), mode="TDP"):
    """`widths` has the read and the write width of port A, and then those of port B."""
    size = 2 if module == "RAMB18E1" else 4
    parameters, memory, ports = {"RAM_MODE": mode}, {}, {}
    for stem, rows in (("INIT", 32 * size), ("INITP", 4 * size)):
        for row in range(rows):
            value = parameters[f"{stem}_{row:02X}"] = Bits(256, rng.getrandbits(256))
            memory |= {(stem, 256 * row + at): bit for at, bit in enumerate(bits(value.value, 256))}
    for name in ("INIT_A", "INIT_B", "SRVAL_A", "SRVAL_B"):
        parameters[name] = Bits(9 * size, rng.getrandbits(9 * size))

    def output_value(stem, port, width):
        if width <= 9 * size:
            return parameters[f"{stem}_{port}"].value % 2**width
        a, b = (bits(parameters[f"{stem}_{half}"].value, 9 * size) for half in "AB")
        return number(a[: 8 * size] + b[: 8 * size] + a[8 * size :] + b[8 * size :])

    for at, port in enumerate("AB"):
        parameters[f"READ_WIDTH_{port}"], parameters[f"WRITE_WIDTH_{port}"] = widths[2 * at :][:2]
        parameters[f"WRITE_MODE_{port}"] = WRITE_MODES[modes[at]]
        parameters[f"DO{port}_REG"] = registers[at]
        parameters[f"RSTREG_PRIORITY_{port}"] = ("RSTREG", "REGCE")[at]
        init, reset = (output_value(stem, port, widths[2 * at]) for stem in ("INIT", "SRVAL"))
        ports[port] = Port(WRITE_MODES[modes[at]], [init] * (1 + registers[at]), reset)

    def places(address, width):
        data = width - width // 9
        first = address % (8192 * size) // max(data, 1) * data
        parity = [("INITP", first // 8 + at) for at in range(width // 9)]
        return [("INIT", first + at) for at in range(data)] + parity

    def data_pins(way, port, width):
        """The pin and the byte of each bit, in the order of `places`."""
        halves = "AB" if width > 9 * size else port
        data = [(f"D{way}{half}D{way}", at) for half in halves for at in range(8 * size)]
        parity = [(f"D{way}P{half}D{way}P", at) for half in halves for at in range(size)]
        data = [(*pin, at // 8) for at, pin in enumerate(data[: width - width // 9])]
        return data + [(*pin, at) for at, pin in enumerate(parity[: width // 9])]

    def reference(pins):
        outputs, writes = defaultdict(int), {}
        if pins["WEA"] and (pins["ADDRARDADDR"] ^ pins["ADDRBWRADDR"]) % (8192 * size) < 32:
            pins["WEBWE"] = 0
        for at, port in enumerate("AB"):
            _, enable, address, we, rstram, regce, rstreg = map(pins.get, PINS[port])
            read, write = widths[2 * at :][:2]
            for bit, (pin, index, _) in enumerate(data_pins("O", port, read)):
                outputs[pin] |= (ports[port].stages[-1] >> bit & 1) << index
            targets = zip(places(address, write), data_pins("I", port, write), strict=True)
            writes[port] = {
                place: pins[pin] >> index & 1
                for place, (pin, index, byte) in targets
                if enable and we >> byte & 1
            }
            resets = rstram and enable, regce, rstreg and (regce or port == "A")
            ports[port].clock(memory, places(address, read), writes[port], enable, *resets)
        memory.update(writes["A"] | writes["B"])
        return dict(outputs)

    return case(module, parameters, reference)


def xpm(rng, folder, kind, widths, latencies, modes="", byte=None, init=None, **parameters):
    """Each tuple has an entry for each port. The memory holds 32 of its widest words."""
    reading = {"spram": "a", "sprom": "a", "sdpram": "b"}.get(kind, "ab")
    writing = {"tdpram": "ab", "sprom": "", "dprom": ""}.get(kind, "a")
    size, narrowest = 32 * max(widths), min(widths)
    parameters["MEMORY_SIZE"] = size
    words = [rng.getrandbits(narrowest) for _ in range(size // narrowest - 3)] if init else []
    if init == "file":
        parameters["MEMORY_INIT_FILE"] = f"{kind}.mem"
        (folder / f"{kind}.mem").write_text("".join(f"{word:x}\n" for word in words))
    elif init:
        parameters["MEMORY_INIT_PARAM"] = ",".join(f"{word:X}" for word in words)
    memory = defaultdict(int, enumerate(bit for word in words for bit in bits(word, narrowest)))
    inputs, outputs, ports = {}, {}, {}
    for port, width, latency in zip("ab", widths, latencies, strict=False):
        letter, mode = port.upper(), modes.get(port, "read_first") if modes else "read_first"
        inputs |= {f"en{port}": 1, f"addr{port}": (size // width - 1).bit_length()}
        parameters[f"ADDR_WIDTH_{letter}"] = inputs[f"addr{port}"]
        if port in modes:
            parameters[f"WRITE_MODE_{letter}"] = mode
        if port in writing:
            inputs |= {f"we{port}": width // (byte or width), f"din{port}": width}
            parameters[f"WRITE_DATA_WIDTH_{letter}"] = width
            parameters[f"BYTE_WRITE_WIDTH_{letter}"] = byte or width
        if port in reading:
            reset = rng.getrandbits(width)
            inputs |= {f"rst{port}": 1, f"regce{port}": 1}
            outputs[f"dout{port}"] = parameters[f"READ_DATA_WIDTH_{letter}"] = width
            parameters[f"READ_LATENCY_{letter}"] = latency
            parameters[f"READ_RESET_VALUE_{letter}"] = f"{reset:x}"
            ports[port] = Port(mode, [0] * (latency - 1) + [reset], reset)

    def reference(pins):
        seen, writes = {}, {"a": {}, "b": {}}
        if "web" in pins and len({pins[f"addr{p}"] >> inputs[f"addr{p}"] - 5 for p in "ab"}) == 1:
            pins["web"] = 0
        for port, width, latency in zip("ab", widths, latencies, strict=False):
            places = range(pins[f"addr{port}"] * width, (pins[f"addr{port}"] + 1) * width)
            enable, we = pins[f"en{port}"], pins.get(f"we{port}", 0)
            for at, place in enumerate(places):
                if enable and we >> at // (byte or width) & 1:
                    writes[port][place] = pins[f"din{port}"] >> at & 1
            if port in reading:
                stored = number(memory[place] for place in places)
                seen[f"dout{port}"] = ports[port].stages[-1] if latency else stored
                reset = pins[f"rst{port}"]
                resets = reset and latency == 1, pins[f"regce{port}"], reset
                ports[port].clock(memory, places, writes[port], enable, *resets)
        memory.update(writes["a"] | writes["b"])
        return seen

    return f"xpm_memory_{kind}", parameters, inputs, outputs, {"clka": "clk"}, reference
