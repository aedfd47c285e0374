// A bit of each of COPIES copies of a core. The compiler is given COPIES, a power of two from 512.
#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <vector>

// A vector that is wider than the processor's registers would be passed through memory.
#if defined(__AVX512F__)
constexpr unsigned VECTOR_BYTES = 64;
#if !defined(__clang__)
#pragma GCC target("prefer-vector-width=512")
#endif
#elif defined(__AVX2__)
constexpr unsigned VECTOR_BYTES = 32;
#else
constexpr unsigned VECTOR_BYTES = 16;
#endif
typedef uint64_t Vector __attribute__((vector_size(VECTOR_BYTES), may_alias));

constexpr unsigned WORDS = COPIES / 64, PARTS = COPIES / 8 / VECTOR_BYTES;
// Each copy in the first TWIN_WORDS has a twin in the next, as sets.py describes.
constexpr unsigned TWIN_WORDS = 4;

#define EACH_PART for (unsigned p = 0; p < PARTS; p++)

static inline bool any(const Vector &vector) {
  uint64_t all = 0;
  for (unsigned n = 0; n < VECTOR_BYTES / 8; n++) all |= vector[n];
  return all;
}

union Copies {
  Vector part[PARTS];
  uint64_t word[WORDS];

  void fill(bool bit) { EACH_PART part[p] = Vector{} - uint64_t(bit); }
  bool at(unsigned copy) const { return word[copy / 64] >> copy % 64 & 1; }

  bool any() const {
    Vector all = {};
    EACH_PART all |= part[p];
    return ::any(all);
  }

  bool is_uniform() const {
    const uint64_t first = -(word[0] & 1);
    if (word[0] != first) return false;
    Vector differs = {};
    EACH_PART differs |= part[p] ^ first;
    return !::any(differs);
  }

  bool equals(const Copies &other) const {
    if (word[0] != other.word[0]) return false;
    Vector differs = {};
    EACH_PART differs |= part[p] ^ other.part[p];
    return !::any(differs);
  }

  bool differs_between_twins() const {
    uint64_t differs = 0;
    for (unsigned n = 0; n < TWIN_WORDS; n++) differs |= word[n] ^ word[TWIN_WORDS + n];
    return differs;
  }

  // A linear hash of the first 512 copies, which is the same for a bit and its inverse.
  uint64_t signature() const {
    const uint64_t first = -(word[0] & 1);
    uint64_t hash = 0;
    for (unsigned n = 0; n < 8; n++) hash = (hash << 7 | hash >> 57) ^ word[n] ^ first;
    return hash;
  }

  unsigned ones_among(const Copies &chosen) const {
    uint64_t count = 0;
    for (unsigned n = 0; n < WORDS; n++) count += __builtin_popcountll(word[n] & chosen.word[n]);
    return count;
  }
};

// Gives each copy the number whose bits are in up to 16 planes. The copies come out in an order of
// their own, which is the same in every call.
static inline void to_numbers(const Copies *const *planes, unsigned count, uint16_t *numbers) {
  constexpr uint64_t LOW[] = {0x5555555555555555, 0x3333333333333333, 0x0f0f0f0f0f0f0f0f, 0x00ff00ff00ff00ff};
  EACH_PART {
    Vector rows[16];
#pragma GCC unroll 16
    for (unsigned n = 0; n < 16; n++) rows[n] = n < count ? planes[n]->part[p] : Vector{};
#pragma GCC unroll 4
    for (unsigned stage = 0; stage < 4; stage++)
#pragma GCC unroll 16
      for (unsigned n = 0; n < 16; n++)
        if (const unsigned gap = 1 << stage; !(n & gap)) {
          const Vector swapped = (rows[n] >> gap ^ rows[n + gap]) & LOW[stage];
          rows[n + gap] ^= swapped, rows[n] ^= swapped << gap;
        }
    memcpy(numbers + p * 8 * VECTOR_BYTES, rows, sizeof rows);
  }
}

// The copies of the fixed set and of the random one. Each has `size` of them.
struct Sets {
  Copies fixed, random;
  unsigned size;

  // How many standard deviations more of a bit's ones are in the fixed set. Without a leak they
  // are spread as the sets were drawn, so this holds however the copies are correlated.
  float score(const Copies &bit) const {
    const float in_fixed = bit.ones_among(fixed), in_random = bit.ones_among(random);
    const float ones = in_fixed + in_random, spread = ones * (2 * size - ones);
    return spread ? (in_fixed - in_random) * std::sqrt((2 * size - 1) / spread) : 0;
  }
};
