// Simulates a netlist for 512 traces at once, and counts the toggles of each in every cycle.
//
// A net's value is a vector with a bit for each of 512 copies of the core. schedule.py writes the
// program, and parallel.py owns the values and calls the functions at the end of this file.
#include <algorithm>
#include <cstdint>
#include <cstring>
#include <vector>

constexpr unsigned COPIES = 512, WORDS = COPIES / 64, COUNT_BITS = 15;
typedef uint64_t Half __attribute__((vector_size(COPIES / 16)));
typedef int16_t EightCounts __attribute__((vector_size(16)));

// GCC passes a vector through memory if it is wider than a register, so this has two of 256 bits.
struct Copies {
  Half low, high;

  static Copies of(uint64_t word) { return {Half{} + word, Half{} + word}; }
  uint64_t operator[](unsigned word) const { return word < WORDS / 2 ? low[word] : high[word - WORDS / 2]; }
  Copies operator~() const { return {~low, ~high}; }
  Copies operator<<(int bits) const { return {low << bits, high << bits}; }
  Copies operator>>(int bits) const { return {low >> bits, high >> bits}; }
#define OPERATOR(op)                                                                 \
  Copies operator op(const Copies &b) const { return {low op b.low, high op b.high}; } \
  void operator op##=(const Copies &b) { low op##= b.low, high op##= b.high; }
  OPERATOR(&) OPERATOR(|) OPERATOR(^) OPERATOR(+)
};

static inline bool any(const Copies &copies) {
  const Half both = copies.low | copies.high;
  return both[0] | both[1] | both[2] | both[3];
}

struct Memory {
  uint32_t width, depth, first_address;
  std::vector<Copies> bits;
};

enum Kind : uint32_t { LOGIC, READ, WRITE, REGISTER };  // As in schedule.py.

class Simulator {
 public:
  // Each copy's toggles go into its row of `trace`, from column `position` on.
  int16_t *trace = nullptr;
  uint64_t length = 0, position = 0;

  Simulator(const uint32_t *program, Copies *values) : values(values) {
    toggles.resize(*program++ + 16);
    memories.resize(*program++);
    for (Memory &memory : memories) {
      memory.width = *program++, memory.depth = *program++, memory.first_address = *program++;
      memory.bits.resize(size_t(memory.width) * memory.depth);
      for (size_t n = 0; n < memory.bits.size(); n++)
        if (program[n / 32] >> n % 32 & 1) memory.bits[n] = ~Copies{};
      program += (memory.bits.size() + 31) / 32;
    }
    tasks.resize(*program++);
    for (const uint32_t *&task : tasks) task = program + 1, program += 1 + *program;
    due.resize((tasks.size() + 63) / 64);
    for (size_t n = 0; n < tasks.size(); n++) due[n / 64] |= uint64_t(1) << n % 64;
    wakes.resize(*program++ * due.size());
    memcpy(wakes.data(), program, wakes.size() * sizeof(uint64_t));
    for (unsigned byte = 0; byte < 256; byte++)
      for (unsigned bit = 0; bit < 8; bit++) spread[byte][bit] = byte >> bit & 1;
  }

  void wake(uint32_t source) {
    const size_t count = due.size();
    const uint64_t *__restrict woken = &wakes[source * count];
    uint64_t *__restrict flags = due.data();
    for (size_t n = 0; n < count; n++) flags[n] |= woken[n];
  }

  void feed_entropy(uint32_t source, uint32_t first_slot, uint32_t bits, const void *seed) {
    entropy_source = source, entropy = values + first_slot, entropy_bits = bits;
    memcpy(generator, seed, sizeof generator);
  }

  void cycle() {
    for (uint32_t bit = 0; bit < entropy_bits; bit++) draw(entropy[bit]);
    if (entropy_bits) wake(entropy_source);
    toggled = 0;
    for (size_t word = 0; word < due.size(); word++)
      for (uint64_t &flags = due[word]; flags; flags &= flags - 1)
        run(tasks[64 * word + __builtin_ctzll(flags)]);
    for (uint32_t source : changed) wake(source);
    changed.clear();
    if (position < length) count_toggles(), position++;
  }

  // The copies in which each of the slots has its bit. A term is twice a slot, plus that bit.
  void match(const uint32_t *terms, uint32_t count, Copies &copies) const {
    copies = ~Copies{};
    for (uint32_t n = 0; n < count; n++)
      copies &= values[terms[n] / 2] ^ Copies::of(uint64_t(terms[n] & 1) - 1);
  }

 private:
  Copies *const values;
  std::vector<Memory> memories;
  std::vector<const uint32_t *> tasks;
  std::vector<uint64_t> due, wakes;  // A bit for each task; the same for each source.
  std::vector<uint32_t> changed;
  std::vector<Copies> toggles;
  size_t toggled = 0;
  Copies *entropy = nullptr, generator[4];
  uint32_t entropy_source = 0, entropy_bits = 0;
  EightCounts spread[256];

  void run(const uint32_t *task) {
    switch (Kind(*task++)) {
      case LOGIC: return logic(task + 1, task[0]);
      case READ: return read(memories[task[0]], task + 2, task[1]);
      case WRITE: return write(memories[task[0]], task[1], task + 3, task[2]);
      case REGISTER: return clock(task[0], task + 2, task[1]);
    }
  }

  void logic(const uint32_t *node, uint32_t count) {
    Copies *const v = values;
    for (; count--; node += 5) v[node[4]] = (v[node[0]] & (v[node[1]] ^ v[node[2]])) ^ v[node[3]];
  }

  // Visits each word that some of the copies address. Mostly all have the same address.
  template <class Visit>
  void for_each_word(Memory &memory, const uint32_t *address, uint32_t bits, Copies &left, Visit visit) {
    for (unsigned word = 0; word < WORDS; word++)
      while (left[word]) {
        const unsigned copy = __builtin_ctzll(left[word]);
        Copies same = left;
        uint64_t place = 0;
        for (uint32_t n = 0; n < bits; n++) {
          const uint64_t bit = values[address[n]][word] >> copy & 1;
          place |= bit << n, same &= values[address[n]] ^ Copies::of(bit - 1);
        }
        left &= ~same, place -= memory.first_address;
        if (place < memory.depth) visit(&memory.bits[place * memory.width], same);
      }
  }

  void read(Memory &memory, const uint32_t *address, uint32_t bits) {
    const uint32_t *data = address + bits, width = memory.width;
    for (uint32_t n = 0; n < width; n++) values[data[n]] = Copies{};
    Copies all = ~Copies{};
    for_each_word(memory, address, bits, all, [&](const Copies *word, const Copies &copies) {
      for (uint32_t n = 0; n < width; n++) values[data[n]] |= word[n] & copies;
    });
  }

  void write(Memory &memory, uint32_t source, const uint32_t *address, uint32_t bits) {
    const uint32_t width = memory.width, *data = address + bits, *enables = data + width;
    Copies enabled = {}, differs = {}, *own = &toggles[toggled];
    for (uint32_t n = 0; n < width; n++) enabled |= values[enables[n]], own[n] = Copies{};
    for_each_word(memory, address, bits, enabled, [&](Copies *word, const Copies &copies) {
      for (uint32_t n = 0; n < width; n++) {
        const Copies toggle = (word[n] ^ values[data[n]]) & values[enables[n]] & copies;
        word[n] ^= toggle, own[n] |= toggle, differs |= toggle;
      }
    });
    if (!any(differs)) return;
    for (uint32_t n = 0; n < width; n++) values[enables[width + n]] ^= own[n];
    toggled += width, changed.push_back(source);
  }

  void clock(uint32_t source, const uint32_t *following, uint32_t width) {
    Copies differs = {}, *own = &toggles[toggled];
    for (uint32_t n = 0; n < width; n++) {
      const Copies value = values[following[n]];
      Copies &state = values[following[width + n]];
      const Copies toggle = state ^ value;
      differs |= toggle, own[n] = toggle, state = value;
    }
    if (any(differs)) toggled += width, changed.push_back(source);
  }

  // Adds 2^level of the vectors to the lowest bits of the counts, and leaves their carry.
  template <unsigned level>
  static inline void add(const Copies *vectors, Copies *counts, Copies &carry) {
    if constexpr (level == 0) {
      carry = *vectors;
    } else {
      Copies a, b, &sum = counts[level - 1];
      add<level - 1>(vectors, counts, a), add<level - 1>(vectors + (1 << (level - 1)), counts, b);
      carry = (a & b) | ((a ^ b) & sum), sum ^= a ^ b;
    }
  }

  void count_toggles() {
    Copies counts[COUNT_BITS] = {};  // The lowest bit of every copy's count, and then the next.
    unsigned used = 4;
    while (used < COUNT_BITS && toggled >> used) used++;
    std::fill_n(&toggles[toggled], 16, Copies{});
    for (size_t first = 0; first < toggled; first += 16) {
      Copies carry;
      add<4>(&toggles[first], counts, carry);
      for (unsigned bit = 4; bit < used; bit++) counts[bit] ^= carry, carry &= ~counts[bit];
    }
    for (unsigned byte = 0; byte < COPIES / 8; byte++) {
      EightCounts eight = {};
      for (unsigned bit = used; bit--;) eight += eight + spread[((const uint8_t *)&counts[bit])[byte]];
      for (unsigned n = 0; n < 8; n++) trace[(8 * byte + n) * length + position] = eight[n];
    }
  }

  // Eight streams of xoshiro256++.
  void draw(Copies &result) {
    Copies *s = generator;
    const Copies sum = s[0] + s[3], shifted = s[1] << 17;
    result = (sum << 23 | sum >> 41) + s[0];
    s[2] ^= s[0], s[3] ^= s[1], s[1] ^= s[2], s[0] ^= s[3], s[2] ^= shifted;
    s[3] = s[3] << 45 | s[3] >> 19;
  }
};

#ifdef _WIN32
#define EXPORT extern "C" __declspec(dllexport)
#else
#define EXPORT extern "C"
#endif

EXPORT Simulator *create(const uint32_t *program, Copies *values) { return new Simulator(program, values); }
EXPORT void destroy(Simulator *simulator) { delete simulator; }
EXPORT void wake(Simulator *simulator, uint32_t source) { simulator->wake(source); }

EXPORT void feed_entropy(Simulator *simulator, uint32_t source, uint32_t first_slot, uint32_t bits,
                         const void *seed) {
  simulator->feed_entropy(source, first_slot, bits, seed);
}

EXPORT void record(Simulator *simulator, int16_t *trace, uint32_t length) {
  simulator->trace = trace, simulator->length = length, simulator->position = 0;
}

// Runs up to the first cycle in which a condition holds. Each is its number of terms, and the terms.
// Returns the cycles taken, negated if a condition then holds in only some of the copies.
EXPORT int32_t advance(Simulator *simulator, int32_t limit, const uint32_t *conditions, uint32_t size) {
  for (int32_t cycles = 1; cycles <= limit; cycles++) {
    simulator->cycle();
    bool holds = false;
    for (const uint32_t *each = conditions; each < conditions + size; each += 1 + *each) {
      Copies copies;
      simulator->match(each + 1, *each, copies);
      if (any(copies) && any(~copies)) return -cycles;
      holds |= any(copies);
    }
    if (holds) return cycles;
  }
  return limit;
}
