// The bits that a core may hold in the clear. They are known by their value in every copy, wherever
// they are, so the RTL needs no marks.
//
// An output always may. A secret input may from when it crosses the port until it has been split,
// which is when no plain copy has moved for QUIET_CYCLES. While the input lasts, a copy that is held
// counts as one that moves. One that is held after that, as in a buffer, may be read once more.
#pragma once
#include <unordered_map>
#include <utility>

#include "copies.h"

class PublicBits {
 public:
  static constexpr uint32_t QUIET_CYCLES = 64, CYCLES_A_SEARCH = QUIET_CYCLES / 2;

  struct Bit {
    uint32_t until;  // The last cycle in which it may appear.
    bool waits_to_be_read = false;
  };
  std::unordered_map<uint64_t, Bit> by_signature;
  bool has_inputs = false;

  void set(const Copies *bits, uint32_t outputs, uint32_t inputs, uint32_t input_ends, uint32_t output_starts) {
    by_signature.clear();
    has_inputs = inputs, last_search = input_ends + QUIET_CYCLES, last_read = output_starts;
    for (uint32_t n = 0; n < outputs + inputs; n++)
      if (const uint64_t signature = bits[n].signature())
        by_signature.insert({signature, {n < outputs ? UINT32_MAX : 0}});
  }

  void note_crossing(const Copies &value, uint32_t cycle) {
    if (Bit *bit = find(value.signature())) extend(*bit, cycle);
  }

  // Whether `note_held` wants to see all of the core's state in this cycle.
  bool searches(uint32_t cycle) const {
    return has_inputs && cycle % CYCLES_A_SEARCH == 0 && cycle <= last_search;
  }

  void note_held(const Copies &value, uint32_t cycle) {
    Bit *bit = find(value.signature());
    if (!bit || cycle > bit->until) return;
    extend(*bit, cycle);
    bit->waits_to_be_read = !searches(cycle + CYCLES_A_SEARCH);
  }

  bool is_public(uint64_t signature, uint32_t cycle) const {
    const auto found = by_signature.find(signature);
    return found != by_signature.end() && cycle <= found->second.until;
  }

  bool may_stay(uint64_t signature, uint32_t cycle) {
    const Bit *bit = find(signature);
    return bit && (cycle <= bit->until || (bit->waits_to_be_read && cycle <= last_read));
  }

  bool may_move(uint64_t signature, uint32_t cycle) {
    if (!may_stay(signature, cycle)) return false;
    Bit &bit = *find(signature);
    bit.waits_to_be_read &= cycle <= bit.until;
    extend(bit, cycle);
    return true;
  }

 private:
  uint32_t last_search = 0, last_read = 0;

  Bit *find(uint64_t signature) {
    const auto found = by_signature.find(signature);
    return found == by_signature.end() ? nullptr : &found->second;
  }

  static void extend(Bit &bit, uint32_t cycle) { bit.until = std::max(bit.until, cycle + QUIET_CYCLES); }
};
