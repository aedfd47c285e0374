// Compares the sets in the value and in the transition of every probed bit, in every cycle.
#pragma once
#include "probes.h"

class BitTest : public Test {
 public:
  // The scores of each batch are added up. A batch with fewer traces has a smaller weight.
  float weight = 1;

  // It tests from `first_cycle` on, for as many cycles as fit in `most_bytes`.
  BitTest(uint32_t first_cycle, uint64_t most_bytes, const uint8_t *has_value, uint32_t bits)
      : first_cycle(first_cycle), room(most_bytes / sizeof(Entry)), has_value(has_value, has_value + bits) {}

  // The first cycle that did not fit, or zero.
  uint32_t first_left_out() const { return is_full ? first_cycle + by_cycle.size() : 0; }

  void observe(const Probes &probes, const Sets &sets) override {
    if (probes.cycle < first_cycle || (is_full && probes.cycle >= first_left_out())) return;
    fresh.clear();
    for (const uint32_t bit : probes.changed) {
      const auto now = probes.now(bit), before = probes.before(bit);
      float value = 0, transition = 0;
      if (now.kind == Probes::SECRET && has_value[bit]) value = sets.score(now.copies);
      // To or from a uniform value, a transition is the other value, which has a test of its own.
      const bool is_new = (now.kind && before.kind) || !has_value[bit];
      if (is_new && probes.toggles(bit) && std::max(now.kind, before.kind) == Probes::SECRET) {
        Copies toggle;
        EACH_PART toggle.part[p] = now.copies.part[p] ^ before.copies.part[p];
        transition = sets.score(toggle);
      }
      if (value || transition) fresh.push_back({bit, {steps(value), steps(transition)}});
    }
    add(probes.cycle - first_cycle);
  }

  // Fills two `peaks` for each bit, and the largest score of each cycle. A sum of scores has the
  // standard deviation `spread`.
  void scan(float spread, float threshold, Peaks *peaks, float *largest) const {
    const float scale = 1 / (STEPS * spread);
    for (uint32_t cycle = first_cycle; cycle < first_cycle + by_cycle.size(); cycle++)
      for (const Entry &entry : by_cycle[cycle - first_cycle])
        for (unsigned which = 0; which < 2; which++) {
          const float score = entry.sums[which] * scale, size = std::abs(score);
          largest[cycle - 1] = std::max(largest[cycle - 1], size);
          if (size <= threshold) continue;
          Peaks &own = peaks[2 * entry.bit + which];
          if (own.first.cycle <= 1) own.first = {score, cycle};
          if (size > std::abs(own.largest.score)) own.largest = {score, cycle};
        }
  }

 private:
  static constexpr float STEPS = 16;  // In a standard deviation. A sum stops at 2,047 of those.

  struct Entry {
    uint32_t bit;
    int16_t sums[2];  // Of the value and of the transition.
  };

  const uint32_t first_cycle;
  int64_t room;
  bool is_full = false;
  const std::vector<uint8_t> has_value;
  // Only a bit that has changed has an entry. Those of a cycle are in the order of their bits.
  std::vector<std::vector<Entry>> by_cycle;
  std::vector<Entry> fresh, merged;

  int16_t steps(float score) const { return std::lrint(score * weight * STEPS); }

  void add(size_t place) {
    if (place == by_cycle.size()) by_cycle.emplace_back();
    std::vector<Entry> &entries = by_cycle[place];
    merged.clear();
    auto old = entries.begin();
    for (Entry entry : fresh) {
      while (old != entries.end() && old->bit < entry.bit) merged.push_back(*old++);
      if (old != entries.end() && old->bit == entry.bit) {
        for (unsigned n = 0; n < 2; n++)
          entry.sums[n] = std::clamp(entry.sums[n] + old->sums[n], -INT16_MAX, +INT16_MAX);
        old++;
      }
      merged.push_back(entry);
    }
    merged.insert(merged.end(), old, entries.end());
    room += entries.capacity();
    if (merged.size() > entries.capacity()) entries.reserve(merged.size() + merged.size() / 32);
    entries = merged;
    room -= entries.capacity();
    for (; room < 0 && by_cycle.size() > 1; by_cycle.pop_back())
      room += by_cycle.back().capacity(), is_full = true;
  }
};
