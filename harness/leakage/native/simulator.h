// Simulates a netlist for all copies at once. schedule.py writes the program.
//
// Most nets are control, which is the same in all copies, or only pass another net on. So a net has
// a reference to the place of its value, and only what is really computed has a place of its own.
// The places 0 and 1 hold those constants.
#pragma once
#include <memory>

#include "probes.h"

class Simulator {
 public:
  Probes probes;
  Sets sets;
  std::vector<Test *> tests;
  bool is_tracing = false;
  // For each cycle of the trace: the bits of `label_slots` in the first copy.
  std::vector<uint32_t> label_slots;
  std::vector<uint64_t> labels;
  uint64_t entropy_words = 0;

  explicit Simulator(const uint32_t *program) : probes(*program++) {
    const auto bit = [&](size_t n) { return program[n / 32] >> n % 32 & 1; };
    slots = *program++, state_slots = *program++;
    place_of.resize(slots), values.resize(slots + state_slots);
    values[1].fill(1);
    for (uint32_t n = 0; n < state_slots; n++) place_of[n] = bit(n);
    program += (state_slots + 31) / 32;
    memories.resize(*program++);
    for (Memory &memory : memories) {
      const uint32_t size = *program++;
      memory.first_address = *program++, memory.bits.reset(new Copies[size]);
      for (size_t n = 0; n < size; n++) memory.uniform.push_back(bit(n));
      program += (size + 31) / 32;
    }
    for (auto *lists : {&tasks, &woken}) {
      lists->resize(*program++);
      for (const uint32_t *&list : *lists) list = program + 1, program += 1 + *program;
    }
    due.resize((tasks.size() + 31) / 32);
    wake_all();
  }

  const Copies &value(uint32_t slot) const { return values[place_of[slot]]; }

  // It takes effect with the next cycle. Until then, the outputs show the last one.
  void write(uint32_t source, uint32_t first_slot, uint32_t width, const void *rows) {
    for (uint32_t n = 0; n < width; n++) {
      Copies &row = written[first_slot + n];
      memcpy(&row, (const char *)rows + n * sizeof row, sizeof row);
    }
    wake(source);
  }

  // The port gets a new word after each cycle in which the slot `taken` is high.
  void feed_entropy(uint32_t source, uint32_t first_slot, uint32_t width, uint32_t taken, const void *seed) {
    entropy = {source, first_slot, width, taken}, needs_entropy = true;
    memcpy(generator, seed, sizeof generator);
  }

  void start_trace() {
    is_tracing = true, entropy_words = 0, labels.clear();
    probes.restart(), wake_all();
  }

  void cycle() {
    if (is_tracing) probes.start_cycle();
    for (const auto &[slot, row] : written) {
      hold(slot, row);
      if (is_tracing) probes.public_bits.note_crossing(row, probes.cycle);
    }
    written.clear();
    if (needs_entropy) {
      for (uint32_t n = 0; n < entropy.width; n++) draw(values[place_of[entropy.slot + n] = entropy.slot + n]);
      wake(entropy.source);
    }
    for (size_t word = 0; word < due.size(); word++)
      for (uint32_t flags = std::exchange(due[word], 0); flags; flags &= flags - 1)
        run(tasks[32 * word + __builtin_ctz(flags)]);
    for (uint32_t source : changed) wake(source);
    changed.clear();
    needs_entropy = entropy.width && value(entropy.taken).any();
    if (is_tracing) observe();
  }

  // The copies in which each of the slots has its bit. A term is twice a slot, plus that bit.
  void match(const uint32_t *terms, uint32_t count, Copies &copies) const {
    copies.fill(1);
    for (uint32_t n = 0; n < count; n++)
      EACH_PART copies.part[p] &= value(terms[n] / 2).part[p] ^ (uint64_t(terms[n] & 1) - 1);
  }

 private:
  enum Kind : uint32_t { LOGIC, READ, PROBE, PROBE_WRITE, WRITE, REGISTER };  // As in schedule.py.
  static constexpr uint8_t VARIES = 2;
  static constexpr unsigned BUNDLE = 4;

  // A bit that is the same in all copies is in `uniform` alone, and takes no page of `bits`.
  struct Memory {
    uint32_t first_address;
    std::vector<uint8_t> uniform;
    std::unique_ptr<Copies[]> bits;
  };

  // Inputs and registers have the first slots. Each has a second place, after those of all slots.
  uint32_t slots, state_slots;
  std::vector<uint32_t> place_of;
  std::vector<Copies> values;
  std::vector<Memory> memories;
  std::unordered_map<uint32_t, Copies> written;
  // For each source, `woken` has pairs: a word of `due`, and the bits of the tasks to set there.
  std::vector<const uint32_t *> tasks, woken;
  std::vector<uint32_t> due, changed;
  struct {
    uint32_t source, slot, width, taken;
  } entropy = {};
  bool needs_entropy = false;
  Copies generator[4];

  void wake(uint32_t source) {
    const uint32_t *pair = woken[source];
    for (const uint32_t *end = pair + pair[-1]; pair < end; pair += 2) due[pair[0]] |= pair[1];
  }

  void wake_all() {
    for (size_t n = 0; n < tasks.size(); n++) due[n / 32] |= 1u << n % 32;
  }

  void observe() {
    entropy_words += needs_entropy;
    uint64_t &label = labels.emplace_back();
    for (size_t n = 0; n < label_slots.size(); n++) label |= uint64_t(value(label_slots[n]).at(0)) << n;
    if (PublicBits &known = probes.public_bits; known.searches(probes.cycle)) {
      for (const Memory &memory : memories)
        for (size_t n = 0; n < memory.uniform.size(); n++)
          if (memory.uniform[n] == VARIES) known.note_held(memory.bits[n], probes.cycle);
      for (uint32_t slot = 0; slot < state_slots; slot++)
        if (place_of[slot] > 1) known.note_held(value(slot), probes.cycle);
    }
    probes.look_at_leftovers();
    for (Test *test : tests) test->observe(probes, sets);
  }

  void run(const uint32_t *task) {
    const Kind kind = Kind(*task++);
    if (kind == LOGIC) return logic(task + 1, task[0]);
    if (kind == READ) return read(memories[task[0]], task + 3, task[1], task[2]);
    if (kind == REGISTER) return clock(task[0], task[1], task + 3, task[2]);
    if (kind == WRITE) return write(memories[task[0]], task[1], task + 4, task[2], task[3]);
    const uint32_t first_bit = task[0], width = is_tracing ? task[1] : 0, *nets = task + 2;
    for (uint32_t n = 0; n < width; n++)
      if (kind == PROBE)
        probes.look(first_bit + n, value(nets[n]), place_of[nets[n]] < 2);
      else if (place_of[nets[n]] != place_of[nets[width + n]])
        probes.look_at_write(first_bit + n, value(nets[width + n]), value(nets[n]));
  }

  // Each node is the slots of (a & (b ^ c)) ^ d, and of its result.
  void logic(const uint32_t *nodes, uint32_t count) {
    Copies *const v = values.data();
    const uint32_t *const places = place_of.data();
    for (uint32_t first = 0; first < count; first += 64, nodes += 5 * 64)
      for (uint64_t left = resolve(nodes, std::min(count - first, 64u)); left; left &= left - 1) {
        const uint32_t *node = nodes + 5 * __builtin_ctzll(left);
        const Vector *a = v[places[node[0]]].part, *b = v[places[node[1]]].part;
        const Vector *c = v[places[node[2]]].part, *d = v[places[node[3]]].part;
        Vector *result = v[node[4]].part;
        EACH_PART result[p] = (a[p] & (b[p] ^ c[p])) ^ d[p];
      }
  }

  // Finds the results that are somewhere already, and gives a bit for each of the other nodes.
  // No branch here could be predicted, so it has none. Nor does a node read another of its bundle,
  // since each load that must wait for a store would take longer than all the rest.
  uint64_t resolve(const uint32_t *node, uint32_t count) {
    typedef uint32_t Bundle __attribute__((vector_size(4 * BUNDLE)));
    const auto choose = [](auto is_first, Bundle first, Bundle second) {
      return second ^ ((first ^ second) & Bundle(is_first));
    };
    uint32_t *const places = place_of.data();
    uint64_t left = 0;
    for (uint32_t first = 0; first < count; first += BUNDLE, node += 5 * BUNDLE) {
      const auto at = [&](unsigned n) {
        return Bundle{places[node[n]], places[node[5 + n]], places[node[10 + n]], places[node[15 + n]]};
      };
      const Bundle a = at(0), b = at(1), c = at(2), d = at(3), own = {node[4], node[9], node[14], node[19]};
      Bundle place = choose(((b | c) < 2) & (d == 0), a, own);
      place = choose((a == 1) & ((d == b) | (d == c)), b ^ c ^ d, place);
      place = choose((a == 0) | (b == c), d, place);
      const Bundle is_left = Bundle(place == own) & Bundle{1, 2, 4, 8};
      left |= uint64_t(is_left[0] | is_left[1] | is_left[2] | is_left[3]) << first;
      for (unsigned n = 0; n < BUNDLE; n++) places[node[5 * n + 4]] = place[n];
    }
    return left;
  }

  // Whether it changes. The old value stays where it was, for the nets that still refer to it.
  bool hold(uint32_t slot, const Copies &value) {
    uint32_t &place = place_of[slot];
    if (value.is_uniform()) return std::exchange(place, value.at(0)) != value.at(0);
    if (place > 1 && value.equals(values[place])) return false;
    place = place == slot ? slots + slot : slot;
    values[place] = value;
    return true;
  }

  void clock(uint32_t source, uint32_t first_slot, const uint32_t *following, uint32_t width) {
    bool differs = false;
    for (uint32_t n = 0; n < width; n++) {
      const uint32_t place = place_of[following[n]];
      uint32_t &state = place_of[first_slot + n];
      if (place < 2 || place == state)
        differs |= std::exchange(state, place) != place;
      else
        differs |= hold(first_slot + n, values[place]);
    }
    if (differs) changed.push_back(source);
  }

  bool is_constant(const uint32_t *nets, uint32_t width, uint64_t &number) const {
    uint32_t all = 0;
    for (uint32_t n = 0; n < width; n++) all |= place_of[nets[n]], number |= uint64_t(place_of[nets[n]]) << n;
    return all < 2;
  }

  // The place of a word's first bit, which is past the end if the memory has no such address.
  static size_t first_bit(const Memory &memory, uint64_t address, uint32_t width) {
    return std::min<uint64_t>(address - memory.first_address, memory.uniform.size()) * width;
  }

  const Copies &stored(const Memory &memory, size_t bit) const {
    return memory.uniform[bit] == VARIES ? memory.bits[bit] : values[memory.uniform[bit]];
  }

  // Visits each word that some of the copies in `left` address.
  template <class Visit>
  void for_each_word(const Memory &memory, const uint32_t *address, uint32_t bits, uint32_t width,
                     Copies &left, Visit visit) {
    for (unsigned word = 0; word < WORDS; word++)
      while (left.word[word]) {
        const unsigned copy = __builtin_ctzll(left.word[word]);
        Copies same = left;
        uint64_t number = 0;
        for (uint32_t n = 0; n < bits; n++) {
          const Copies &line = value(address[n]);
          const uint64_t bit = line.word[word] >> copy & 1;
          number |= bit << n;
          EACH_PART same.part[p] &= line.part[p] ^ (bit - 1);
        }
        EACH_PART left.part[p] &= ~same.part[p];
        const size_t first = first_bit(memory, number, width);
        if (first < memory.uniform.size()) visit(first, same);
      }
  }

  void read(const Memory &memory, const uint32_t *address, uint32_t bits, uint32_t width) {
    const uint32_t *data = address + bits;
    if (uint64_t number = 0; is_constant(address, bits, number)) {
      const size_t first = first_bit(memory, number, width);
      for (uint32_t n = 0; n < width; n++) {
        const uint8_t bit = first < memory.uniform.size() ? memory.uniform[first + n] : 0;
        place_of[data[n]] = bit == VARIES ? data[n] : bit;
        if (bit == VARIES) values[data[n]] = memory.bits[first + n];
      }
      return;
    }
    for (uint32_t n = 0; n < width; n++) values[place_of[data[n]] = data[n]].fill(0);
    Copies all = values[1];
    for_each_word(memory, address, bits, width, all, [&](size_t first, const Copies &copies) {
      for (uint32_t n = 0; n < width; n++)
        if (const Copies &bit = stored(memory, first + n); memory.uniform[first + n])
          EACH_PART values[data[n]].part[p] |= bit.part[p] & copies.part[p];
    });
  }

  void write(Memory &memory, uint32_t source, const uint32_t *address, uint32_t bits, uint32_t width) {
    const uint32_t *data = address + bits, *enables = data + width;
    bool differs = false;
    const auto store = [&](size_t bit, const Copies &value) {
      if (value.equals(stored(memory, bit))) return;
      differs = true, memory.uniform[bit] = value.is_uniform() ? value.at(0) : VARIES;
      if (memory.uniform[bit] == VARIES) memory.bits[bit] = value;
    };
    uint32_t enabled = 0;
    for (uint32_t n = 0; n < width; n++) enabled |= place_of[enables[n]];
    if (!enabled) return;
    if (uint64_t number = 0; enabled == 1 && is_constant(address, bits, number)) {
      const size_t first = first_bit(memory, number, width);
      for (uint32_t n = 0; n < width && first < memory.uniform.size(); n++)
        if (place_of[enables[n]]) store(first + n, value(data[n]));
    } else {
      Copies all = values[1], merged;
      for_each_word(memory, address, bits, width, all, [&](size_t first, const Copies &copies) {
        for (uint32_t n = 0; n < width; n++) {
          const Copies &old = stored(memory, first + n), &fresh = value(data[n]), &on = value(enables[n]);
          EACH_PART merged.part[p] = old.part[p] ^ ((old.part[p] ^ fresh.part[p]) & on.part[p] & copies.part[p]);
          store(first + n, merged);
        }
      });
    }
    if (differs) changed.push_back(source);
  }

  // A stream of xoshiro256++ for each word.
  void draw(Copies &result) {
    EACH_PART {
      Vector &a = generator[0].part[p], &b = generator[1].part[p];
      Vector &c = generator[2].part[p], &d = generator[3].part[p];
      const Vector sum = a + d, shifted = b << 17;
      result.part[p] = (sum << 23 | sum >> 41) + a;
      c ^= a, d ^= b, b ^= c, a ^= d, c ^= shifted, d = d << 45 | d >> 19;
    }
    memcpy(result.word + TWIN_WORDS, result.word, TWIN_WORDS * sizeof(uint64_t));
  }
};
