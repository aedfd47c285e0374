"""SLH-DSA-SHAKE-256s, by the internal interface of FIPS 205 (algorithms 18, 19 and 20)."""

from collections.abc import Callable

from kyberbench.archs.jpau.assembler import Label, Operand, Value
from kyberbench.archs.jpau.isa import Sense
from kyberbench.archs.jpau.program import Program, lay_out
from kyberbench.common.keccak.functions import Function
from kyberbench.common.signatures import MAX_MESSAGE_BYTES, SLH_DSA, SignatureStatus

H, N = Function.SHAKE256, 32
LAYERS, XMSS_HEIGHT, FORS_TREES, FORS_HEIGHT = 8, 8, 22, 14
W, CHAINS = 16, 2 * N + 3
# The digest ends in the hypertree's index, which has a byte for each layer.
DIGEST_BYTES, TREE_BYTES = 47, LAYERS - 1

# Each hash takes the bytes from SEED on: PK.seed, the address, and one node or two.
SEED, ADDRESS, NODE, RIGHT, DIGEST, DIGITS, SK, ENDS, LARGE = lay_out(
    N, N, N, N, DIGEST_BYTES, CHAINS, SLH_DSA.sk_bytes, CHAINS * N, SLH_DSA.signature_bytes
)
SK_SEED, SK_PRF, PK, PK_ROOT = range(SK, SK + 4 * N, N)
# LARGE holds the signature to verify, or else these.
MESSAGE, RANDOM, STACK, PATH = lay_out(
    MAX_MESSAGE_BYTES, N, FORS_HEIGHT * N, FORS_HEIGHT * N, start=LARGE
)

# The last byte of each big-endian field of the address, and its types.
LAYER, TREE, TYPE, KEY_PAIR, HEIGHT, INDEX = (ADDRESS + at for at in (3, 15, 19, 23, 27, 31))
CHAIN, STEP = HEIGHT, INDEX
WOTS_HASH, WOTS_PK, XMSS_TREE, FORS_TREE, FORS_ROOTS, WOTS_PRF, FORS_PRF = range(7)


class SlhDsaProgram:
    def __init__(self, p: Program, start: Label) -> None:
        self.p = p
        self.call_chain = p.subroutine(lambda first, stop: self.chain(first, stop))
        self.call_xmss = p.subroutine(lambda leaf: self.xmss_tree(leaf))
        labels = [Label() for _ in range(3)]
        p.here(start)
        p.clear(ADDRESS, N)
        p.dispatch(labels)
        for label, operation in zip(labels, (self.keygen, self.sign, self.verify), strict=True):
            p.here(label)
            operation()
            p.finish(SignatureStatus.OK)

    def keygen(self) -> None:
        p = self.p
        p.receive(SK, 3 * N)
        p.copy(PK, SEED, N)
        p.set_bytes(LAYER, LAYERS - 1)
        self.call_xmss(0)
        p.copy(NODE, PK_ROOT, N)
        p.send(PK, 2 * N)
        p.send(SK, 4 * N)

    def sign(self) -> None:
        p, length = self.p, self.p.sense(Sense.MESSAGE_BYTES)
        p.receive(SK, 4 * N)
        p.receive(RANDOM, N)
        p.receive(MESSAGE, length)
        p.copy(PK, SEED, N)
        p.absorb(H, (SK_PRF, N), (RANDOM, N), (MESSAGE, length))
        p.squeeze((RANDOM, N))
        p.send(RANDOM, N)
        p.absorb(H, (RANDOM, N), (PK, 2 * N), (MESSAGE, length))
        p.squeeze((DIGEST, DIGEST_BYTES))

        def secret(index: Operand) -> None:
            self.set_address(FORS_PRF, 0, index)
            self.prf()

        def leaf(index: Value) -> None:
            secret(index)
            p.set_bytes(TYPE, FORS_TREE)
            self.hash(N)

        def sign_tree(first: Value, chosen: Value) -> None:
            secret(chosen)
            p.send(NODE, N)
            self.build_tree(FORS_TREE, FORS_HEIGHT, first, chosen, leaf)
            p.send(PATH, FORS_HEIGHT * N)

        self.fors(sign_tree)
        for layer in p.range(LAYERS):
            key_pair = self.select_layer(layer)
            self.digits()
            for i in p.range(CHAINS):
                self.wots_secret(i)
                self.call_chain(0, p.byte(DIGITS + i))
                p.send(NODE, N)
            self.call_xmss(key_pair)
            p.send(PATH, XMSS_HEIGHT * N)

    def verify(self) -> None:
        p, reject, length = self.p, Label(), self.p.sense(Sense.SIGNATURE_BYTES)
        p.receive(PK, 2 * N)
        p.copy(PK, SEED, N)
        p.receive(LARGE, length)
        p.absorb(H, (LARGE, N), (PK, 2 * N), ends=False)
        p.absorb_message(H, ENDS, CHAINS * N)
        p.squeeze((DIGEST, DIGEST_BYTES))
        p.goto(reject, length != SLH_DSA.signature_bytes)
        at = p.variable(LARGE + N)

        def take(to: Operand) -> None:
            p.copy(at, to, N)
            at.set(at + N)

        def climb(kind: int, height: int, leaf: Value) -> None:
            for node_height in p.range(height):
                index = leaf >> node_height
                with p.when((index & 1) != 0):
                    p.copy(NODE, RIGHT, N)
                take(RIGHT - (index & 1) * N)
                self.set_address(kind, node_height + 1, index >> 1)
                self.hash(2 * N)

        def verify_tree(first: Value, chosen: Value) -> None:
            take(NODE)
            self.set_address(FORS_TREE, 0, chosen)
            self.hash(N)
            climb(FORS_TREE, FORS_HEIGHT, chosen)

        self.fors(verify_tree)
        for layer in p.range(LAYERS):
            key_pair = self.select_layer(layer)
            self.digits()
            for i in p.range(CHAINS):
                take(NODE)
                p.set_bytes(CHAIN, i)
                self.call_chain(p.byte(DIGITS + i), W - 1)
                p.copy(NODE, ENDS + i * N, N)
            self.compress(WOTS_PK, CHAINS)
            p.set_bytes(KEY_PAIR, 0)
            climb(XMSS_TREE, XMSS_HEIGHT, key_pair)
        for n in p.range(N):
            with p.when(p.byte(NODE + n) != p.byte(PK_ROOT + n)):
                p.here(reject)
                p.finish(SignatureStatus.REJECTED)

    def fors(self, tree: Callable[[Value, Value], None]) -> None:
        """Leaves the FORS public key in NODE. `tree(first leaf, chosen leaf)` computes a root."""
        p = self.p
        self.select_layer(0)
        for i in p.range(FORS_TREES):
            bit = i * FORS_HEIGHT
            at = DIGEST + (bit >> 3)
            window = p.byte(at) << 16 | p.byte(at + 1) << 8 | p.byte(at + 2)
            digit = window >> (24 - FORS_HEIGHT - (bit & 7)) & (1 << FORS_HEIGHT) - 1
            first = i << FORS_HEIGHT
            tree(first, first + digit)
            p.copy(NODE, ENDS + i * N, N)
        self.compress(FORS_ROOTS, FORS_TREES)

    def select_layer(self, layer: Operand) -> Value:
        """Sets the address to a layer's tree and key pair, and returns the key pair's index."""
        p = self.p
        p.clear(ADDRESS, N)
        p.set_bytes(LAYER, layer)
        last = DIGEST + DIGEST_BYTES - 1 - layer
        for n in p.range(TREE_BYTES - layer):
            p.set_bytes(TREE - n, p.byte(last - 1 - n))
        key_pair = p.byte(last)
        p.set_bytes(KEY_PAIR, key_pair)
        return key_pair

    def digits(self) -> None:
        """The nibbles of NODE, and then those of their checksum."""
        p, checksum = self.p, self.p.variable(2 * N * (W - 1))
        for n in p.range(N):
            byte = p.byte(NODE + n)
            high, low = byte >> 4, byte & 15
            p.set_bytes(DIGITS + n + n, high, low)
            checksum.set(checksum - high - low)
        p.set_bytes(DIGITS + 2 * N, checksum >> 8, checksum >> 4 & 15, checksum & 15)

    def xmss_tree(self, chosen: Value) -> None:
        p = self.p

        def leaf(index: Value) -> None:
            p.set_bytes(KEY_PAIR, index)
            for i in p.range(CHAINS):
                self.wots_secret(i)
                self.call_chain(0, W - 1)
                p.copy(NODE, ENDS + i * N, N)
            self.compress(WOTS_PK, CHAINS)
            p.set_bytes(KEY_PAIR, 0)

        self.build_tree(XMSS_TREE, XMSS_HEIGHT, 0, chosen, leaf)

    def build_tree(
        self, kind: int, height: int, first: Operand, chosen: Value, leaf: Callable[[Value], None]
    ) -> None:
        """Leaves the root in NODE, and the chosen leaf's path in PATH.

        A left node waits in STACK, at its height, for the right one.
        """
        p = self.p
        for index in p.range(first + (1 << height), start=first):
            leaf(index)
            waits = Label()
            for node_height in p.range(height):
                node, place = index >> node_height, node_height * N
                with p.when((node ^ 1) == chosen >> node_height):
                    p.copy(NODE, PATH + place, N)
                with p.when((node & 1) == 0):
                    p.copy(NODE, STACK + place, N)
                    p.goto(waits)
                p.copy(NODE, RIGHT, N)
                p.copy(STACK + place, NODE, N)
                self.set_address(kind, node_height + 1, node >> 1)
                self.hash(2 * N)
            p.here(waits)

    def wots_secret(self, chain: Value) -> None:
        p = self.p
        p.set_bytes(TYPE, WOTS_PRF)
        p.set_bytes(CHAIN, chain)
        p.set_bytes(STEP, 0)
        self.prf()

    def chain(self, first: Value, stop: Value) -> None:
        p = self.p
        p.set_bytes(TYPE, WOTS_HASH)
        p.set_bytes(STEP, first)
        for step in p.range(stop, start=first):
            p.absorb(H, (SEED, 3 * N))
            p.set_bytes(STEP, step + 1)  # while Keccak runs
            p.squeeze((NODE, N))

    def compress(self, kind: int, count: int) -> None:
        """Hashes the first nodes of ENDS into NODE."""
        self.set_address(kind, 0, 0)
        self.p.absorb(H, (SEED, 2 * N), (ENDS, count * N))
        self.p.squeeze((NODE, N))

    def set_address(self, kind: int, height: Operand, index: Operand) -> None:
        p = self.p
        p.set_bytes(TYPE, kind)
        p.set_bytes(HEIGHT, height)
        p.set_bytes(INDEX - 2, index >> 16, index >> 8, index)

    def prf(self) -> None:
        self.p.absorb(H, (SEED, 2 * N), (SK_SEED, N))
        self.p.squeeze((NODE, N))

    def hash(self, length: int) -> None:
        self.p.absorb(H, (SEED, 2 * N + length))
        self.p.squeeze((NODE, N))
