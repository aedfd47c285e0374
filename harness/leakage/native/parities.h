// Two searches for an XOR of some bits that tells the sets apart. All copies must be in a set.
#pragma once
#include "copies.h"

// The XOR of those of the searched bits whose places are `chosen`.
struct Parity {
  float score = 0;
  std::vector<uint32_t> chosen;
};

// Tries every XOR of a few bits. Two joint distributions are equal only if all of those are.
class EveryParity {
 public:
  static constexpr unsigned MOST_BITS = 12;

  void start(const Sets &sets) {
    const Copies *plane = &sets.fixed;
    uint16_t is_fixed[COPIES];
    to_numbers(&plane, 1, is_fixed);
    for (unsigned n = 0; n < COPIES; n++) signs[n] = 2 * is_fixed[n] - 1;
  }

  // The largest score. Only one above `threshold` is put into `found`.
  float search(const Copies *const *bits, unsigned count, const Sets &sets, float threshold, Parity &found) {
    const int16_t *gaps = count <= COUNTED_BITS ? by_counting(bits, count, sets) : by_histogram(bits, count);
    int16_t widest = 0;
    for (unsigned n = 0; n < 1u << count; n++) widest = std::max<int16_t>(widest, std::abs(gaps[n]));
    // No bit's score has a larger standard deviation than this.
    const float score = widest / std::sqrt(float(COPIES));
    if (score > threshold) {
      unsigned mask = 0;
      while (std::abs(gaps[mask]) != widest) mask++;
      found = {gaps[mask] < 0 ? score : -score, {}};
      for (unsigned n = 0; n < count; n++)
        if (mask >> n & 1) found.chosen.push_back(n);
    }
    return score;
  }

 private:
#ifdef __AVX512VPOPCNTDQ__
  static constexpr unsigned COUNTED_BITS = 7;
#else
  static constexpr unsigned COUNTED_BITS = 5;
#endif
  alignas(64) int16_t signs[COPIES], tables[2][1 << MOST_BITS];
  alignas(64) uint16_t numbers[COPIES];

  // Both of these give, for each XOR, twice its ones in the random set less twice those in the other.
  const int16_t *by_counting(const Copies *const *bits, unsigned count, const Sets &sets) {
    Copies parity = sets.fixed;
    tables[0][0] = 0;
    for (unsigned step = 1; step < 1u << count; step++) {  // In Gray's order, which changes one bit.
      const Copies &bit = *bits[__builtin_ctz(step)];
      uint64_t ones = 0;
      for (unsigned n = 0; n < WORDS; n++) ones += __builtin_popcountll(parity.word[n] ^= bit.word[n]);
      tables[0][step ^ step >> 1] = 2 * ones - COPIES;
    }
    return tables[0];
  }

  // The Walsh transform of the difference between the two histograms.
  const int16_t *by_histogram(const Copies *const *bits, unsigned count) {
    const unsigned half = 1 << (count - 1);
    int16_t *from = tables[0], *to = tables[1];
    to_numbers(bits, count, numbers);
    std::fill_n(from, 2 * half, 0);
#pragma GCC unroll 8
    for (unsigned n = 0; n < COPIES; n++) from[numbers[n]] += signs[n];
    for (unsigned stage = 0; stage < count; stage++, std::swap(from, to)) butterflies(from, to, to + half, half);
    return from;
  }

  static void butterflies(const int16_t *__restrict pairs, int16_t *__restrict sums,
                          int16_t *__restrict differences, size_t count) {
    for (size_t n = 0; n < count; n++)
      sums[n] = pairs[2 * n] + pairs[2 * n + 1], differences[n] = pairs[2 * n] - pairs[2 * n + 1];
  }
};

// Finds the XORs of many bits that are constant in the fixed set, by Gaussian elimination.
// That is what shares are when they meet.
class ConstantParities {
 public:
  // With more bits than this, some XOR could be constant in half of the copies by chance.
  static constexpr unsigned MOST_BITS = COPIES / 4;

  // The places of bits that span all the others, in the fixed set.
  std::vector<uint32_t> basis;
  // Of each constant XOR that is not so in the random set.
  std::vector<uint64_t> signatures;

  // The largest score. Only one above `threshold` is put into `found`.
  float search(const Copies *const *bits, unsigned count, const Sets &sets, float threshold, Parity &found) {
    signatures.clear();
    // Nearly always, the first copies are enough to show that there is nothing to find.
    if (count <= 16 * FEW_WORDS) {
      unsigned most_ones = 0;
      eliminate<FEW_WORDS, 0>(bits, count, sets, [&](const uint64_t *row) {
        unsigned ones = 0;
        for (unsigned n = 0; n < FEW_WORDS; n++) ones += __builtin_popcountll(row[n]);
        most_ones = std::max(most_ones, ones);
      });
      if (most_ones < FEW_WORDS) return 0;
    }
    float largest = 0;
    eliminate<WORDS, TAG_WORDS>(bits, count, sets, [&](const uint64_t *row) {
      Copies parity;
      memcpy(parity.word, row, sizeof parity);
      const float score = std::abs(sets.score(parity));
      if (score > threshold) signatures.push_back(parity.signature());
      if (score <= largest || (largest = score) <= threshold) return;
      found.chosen.clear(), parity.fill(0);
      for (unsigned n = 0; n < count; n++)
        if (row[WORDS + n / 64] >> n % 64 & 1) {
          found.chosen.push_back(n);
          EACH_PART parity.part[p] ^= bits[n]->part[p];
        }
      found.score = sets.score(parity);
    });
    return largest;
  }

 private:
  static constexpr unsigned FEW_WORDS = 8, TAG_WORDS = (MOST_BITS + 511) / 512 * 8;
  std::vector<Copies> room{MOST_BITS * (WORDS + TAG_WORDS) / WORDS + 1};

  // A row has so many `words` of copies, and then `tags`, which say of which bits it is the XOR.
  template <unsigned words, unsigned tags, class Constant>
  void eliminate(const Copies *const *bits, unsigned count, const Sets &sets, Constant constant) {
    constexpr unsigned SIZE = words + tags, VECTORS = SIZE * 8 / VECTOR_BYTES;
    uint64_t *const rows = room[0].word;
    const uint64_t *const fixed = sets.fixed.word;
    unsigned reference = 0;
    while (!sets.fixed.at(reference)) reference++;
    for (unsigned n = 0; n < count; n++) {
      uint64_t *row = rows + n * SIZE;
      const uint64_t inverts = -uint64_t(bits[n]->at(reference));
      for (unsigned word = 0; word < words; word++) row[word] = bits[n]->word[word] ^ inverts;
      if constexpr (tags > 0) std::fill_n(row + words, tags, 0), row[words + n / 64] = uint64_t(1) << n % 64;
    }
    basis.clear();
    for (unsigned n = 0; n < count; n++) {
      const uint64_t *row = rows + n * SIZE;
      unsigned word = 0;
      while (word < words && !(row[word] & fixed[word])) word++;
      if (word == words) {
        constant(row);
        continue;
      }
      basis.push_back(n);
      const unsigned place = __builtin_ctzll(row[word] & fixed[word]);
      Vector pivot[VECTORS];
      memcpy(pivot, row, sizeof pivot);
      for (uint64_t *later = rows + (n + 1) * SIZE; later < rows + count * SIZE; later += SIZE) {
        const uint64_t has_it = -(later[word] >> place & 1);
        for (unsigned v = 0; v < VECTORS; v++) ((Vector *)later)[v] ^= pivot[v] & has_it;
      }
    }
  }
};
