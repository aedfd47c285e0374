// What each probed bit shows in this cycle, and showed in the one before.
#pragma once
#include "public_bits.h"

class Probes {
 public:
  // A value is the same in all copies, or public, or the same in twins, or else it may be secret.
  enum Kind : uint8_t { UNIFORM, PUBLIC, RANDOM, SECRET };

  struct Value {
    const Copies &copies;
    Kind kind;
    uint64_t signature;  // Of a uniform value, its bit.
  };

  PublicBits public_bits;
  std::vector<uint32_t> changed;
  uint32_t cycle = 0;  // The first cycle of a trace is 1.
  bool compares_twins = true;

  explicit Probes(uint32_t bits) : values(2 * bits), states(bits) { constants[1].fill(1); }

  void restart() {
    cycle = 0;
    std::fill(states.begin(), states.end(), State{});
  }

  void start_cycle() { cycle++, changed.clear(); }

  void look(uint32_t bit, const Copies &value, bool is_constant) {
    const Value old = now(bit);
    if (is_constant ? old.kind == UNIFORM && old.signature == value.at(0) : old.copies.equals(value)) return;
    take(bit, value), changed.push_back(bit);
  }

  // A stored bit is probed only as a write changes it, since each write may be to another word.
  void look_at_write(uint32_t bit, const Copies &old, const Copies &written) {
    if (old.equals(written)) return;
    take(bit, old), take(bit, written), changed.push_back(bit);
  }

  // A plain copy of a secret input that stays after its split is shown to the tests as if it were new.
  void look_at_leftovers() {
    if (!public_bits.has_inputs || cycle % PublicBits::CYCLES_A_SEARCH) return;
    for (uint32_t bit = 0; bit < states.size(); bit++)
      if (const Value held = now(bit); held.kind == PUBLIC && !public_bits.may_stay(held.signature, cycle))
        take(bit, held.copies), changed.push_back(bit);
    std::sort(changed.begin(), changed.end());
  }

  bool has_changed(uint32_t bit) const { return states[bit].changed_in == cycle; }
  Value now(uint32_t bit) const { return side(bit, states[bit].side); }
  Value before(uint32_t bit) const { return side(bit, states[bit].side ^ has_changed(bit)); }
  // A term is twice a bit, plus one for its value of the cycle before.
  Value term(uint32_t term) const { return term & 1 ? before(term / 2) : now(term / 2); }

  // Whether a bit's transition says anything about one copy, and nothing public.
  bool toggles(uint32_t bit) const {
    const Value old = before(bit), current = now(bit);
    if (cycle == 1 || !has_changed(bit) || old.kind == PUBLIC || current.kind == PUBLIC) return false;
    // A register that holds a mask, and then takes a secret input in, toggles by that input.
    if (old.kind && current.kind) return !public_bits.is_public(old.signature ^ current.signature, cycle);
    return old.kind || current.kind;
  }

 private:
  struct State {
    uint64_t signature[2];
    uint32_t changed_in;
    Kind kind[2];
    bool side;
  };
  Copies constants[2] = {};
  std::vector<Copies> values;
  std::vector<State> states;

  Value side(uint32_t bit, bool side) const {
    const Kind kind = states[bit].kind[side];
    const uint64_t signature = states[bit].signature[side];
    return {kind == UNIFORM ? constants[signature] : values[2 * bit + side], kind, signature};
  }

  void take(uint32_t bit, const Copies &value) {
    State &state = states[bit];
    const bool side = state.side ^= 1;
    state.changed_in = cycle;
    if (value.is_uniform()) {
      state.kind[side] = UNIFORM, state.signature[side] = value.at(0);
      return;
    }
    values[2 * bit + side] = value;
    const uint64_t signature = state.signature[side] = value.signature();
    if (compares_twins && !value.differs_between_twins())
      state.kind[side] = RANDOM;
    else
      state.kind[side] = public_bits.may_move(signature, cycle) ? PUBLIC : SECRET;
  }
};

// What is done with the probes in each cycle of a trace.
struct Test {
  virtual void observe(const Probes &probes, const Sets &sets) = 0;
  virtual ~Test() = default;
};

// Where a probe passed the threshold first, and where it was furthest from zero. The first cycle
// only shows what the command before has left, so a later one takes its place as `first`.
struct Peaks {
  struct Peak {
    float score;
    uint32_t cycle;
  } first, largest;
};
