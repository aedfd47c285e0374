// The usual model of power: the number of probed bits that toggle in a cycle.
#pragma once
#include "probes.h"

class SummedTrace : public Test {
 public:
  // For each set, the sums of the first four powers of a cycle's sample. They are taken about one
  // copy's sample, which is near the mean, so that central moments keep their precision.
  struct Moments {
    double centre, sums[2][4];
  };
  std::vector<Moments> by_cycle;

  void observe(const Probes &probes, const Sets &sets) override {
    if (probes.cycle == 1) {
      const Copies *planes[] = {&sets.fixed, &sets.random};
      to_numbers(planes, 2, set_of);
    }
    count(probes);
    if (probes.cycle > by_cycle.size()) by_cycle.push_back({double(samples[0]), {}});
    if (toggled.empty() && !by_cycle[probes.cycle - 1].centre) return;
    Moments &moments = by_cycle[probes.cycle - 1];
    // Partial sums side by side let the compiler use vectors.
    constexpr unsigned SIDE_BY_SIDE = 16;
    for (unsigned set = 0; set < 2; set++) {
      double sums[4][SIDE_BY_SIDE] = {};
      const int centre = moments.centre;
      for (unsigned first = 0; first < COPIES; first += SIDE_BY_SIDE)
#pragma GCC unroll 1
        for (unsigned n = 0; n < SIDE_BY_SIDE; n++) {
          const double x = (samples[first + n] - centre) * (set_of[first + n] >> set & 1), square = x * x;
          sums[0][n] += x, sums[1][n] += square, sums[2][n] += square * x, sums[3][n] += square * square;
        }
      for (unsigned power = 0; power < 4; power++)
        for (const double sum : sums[power]) moments.sums[set][power] += sum;
    }
  }

 private:
  struct Toggle {
    const Copies *now, *before;
  };
  std::vector<Toggle> toggled;
  uint16_t samples[COPIES], set_of[COPIES];
  Copies counts[16];  // The lowest bit of every copy's count, and then the next.

  // Adds 2^level of the toggles to the lowest bits of the counts, and gives their carry.
  template <unsigned level>
  static inline Vector add(const Toggle *toggles, unsigned p, Vector *sums) {
    if constexpr (level == 0) {
      return toggles->now->part[p] ^ toggles->before->part[p];
    } else {
      const Vector a = add<level - 1>(toggles, p, sums);
      const Vector b = add<level - 1>(toggles + (1 << (level - 1)), p, sums), sum = sums[level - 1];
      sums[level - 1] = sum ^ a ^ b;
      return (a & b) | ((a ^ b) & sum);
    }
  }

  void count(const Probes &probes) {
    toggled.clear();
    for (const uint32_t bit : probes.changed)
      if (probes.toggles(bit)) toggled.push_back({&probes.now(bit).copies, &probes.before(bit).copies});
    while (toggled.size() % 16) toggled.push_back({counts, counts});
    unsigned used = 4;
    while (used < 16 && toggled.size() >> used) used++;
    const Copies *planes[16];
    for (unsigned bit = 0; bit < used; bit++) counts[bit].fill(0), planes[bit] = &counts[bit];
    for (size_t first = 0; first < toggled.size(); first += 16) EACH_PART {
      Vector low[4];
      for (unsigned bit = 0; bit < 4; bit++) low[bit] = counts[bit].part[p];
      Vector carry = add<4>(&toggled[first], p, low);
      for (unsigned bit = 0; bit < 4; bit++) counts[bit].part[p] = low[bit];
      for (unsigned bit = 4; bit < used; bit++) carry &= ~(counts[bit].part[p] ^= carry);
    }
    to_numbers(planes, used, samples);
  }
};
