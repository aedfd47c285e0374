// The functions that Python calls.
#include "bit_test.h"
#include "glitch_test.h"
#include "simulator.h"
#include "summed_trace.h"

#ifdef _WIN32
#define EXPORT extern "C" __declspec(dllexport)
#else
#define EXPORT extern "C"
#endif

// Copies a vector to Python, which first asks for its size with no `room`.
template <class Item>
static uint32_t give(const std::vector<Item> &items, void *room) {
  if (room) memcpy(room, items.data(), items.size() * sizeof(Item));
  return items.size();
}

EXPORT Simulator *new_simulator(const uint32_t *program, const uint32_t *label_slots, uint32_t label_bits,
                                uint32_t compares_twins) {
  Simulator *simulator = new Simulator(program);
  simulator->label_slots.assign(label_slots, label_slots + label_bits);
  simulator->probes.compares_twins = compares_twins;
  return simulator;
}

EXPORT void delete_simulator(Simulator *simulator) { delete simulator; }

EXPORT void write_input(Simulator *simulator, uint32_t source, uint32_t first_slot, uint32_t width,
                        const void *rows) {
  simulator->write(source, first_slot, width, rows);
}

EXPORT void read_output(Simulator *simulator, const uint32_t *slots, uint32_t width, char *rows) {
  for (uint32_t n = 0; n < width; n++)
    memcpy(rows + n * sizeof(Copies), &simulator->value(slots[n]), sizeof(Copies));
}

EXPORT void feed_entropy(Simulator *simulator, uint32_t source, uint32_t first_slot, uint32_t bits,
                         uint32_t taken, const void *seed) {
  simulator->feed_entropy(source, first_slot, bits, taken, seed);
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
      if (!copies.is_uniform()) return -cycles;
      holds |= copies.at(0);
    }
    if (holds) return cycles;
  }
  return limit;
}

// `rows` has the two sets, and then the public outputs and the secret inputs.
EXPORT void start_trace(Simulator *simulator, Test **tests, uint32_t count, const Copies *rows,
                        uint32_t outputs, uint32_t inputs, uint32_t input_ends, uint32_t output_starts) {
  simulator->tests.assign(tests, tests + count);
  simulator->sets = {rows[0], rows[1], rows[0].ones_among(rows[0])};
  simulator->probes.public_bits.set(rows + 2, outputs, inputs, input_ends, output_starts);
  simulator->start_trace();
}

// Gives the number of words of entropy that the trace took.
EXPORT uint32_t end_trace(Simulator *simulator) {
  simulator->is_tracing = false;
  return simulator->entropy_words;
}

EXPORT uint32_t read_labels(Simulator *simulator, void *room) { return give(simulator->labels, room); }

EXPORT void read_parity(Simulator *simulator, const uint32_t *terms, uint32_t count, Copies *parity) {
  for (uint32_t n = 0; n < count; n++)
    EACH_PART parity->part[p] ^= simulator->probes.term(terms[n]).copies.part[p];
}

EXPORT void read_toggles(Simulator *simulator, Copies *toggles) {
  const Probes &probes = simulator->probes;
  for (const uint32_t bit : probes.changed)
    if (probes.toggles(bit))
      EACH_PART toggles[bit].part[p] = probes.now(bit).copies.part[p] ^ probes.before(bit).copies.part[p];
}

EXPORT void delete_test(Test *test) { delete test; }

EXPORT Test *new_summed_trace() { return new SummedTrace(); }
EXPORT uint32_t read_moments(SummedTrace *test, void *room) { return give(test->by_cycle, room); }

EXPORT Test *new_bit_test(uint32_t first_cycle, uint32_t mebibytes, const uint8_t *has_value, uint32_t bits) {
  return new BitTest(first_cycle, uint64_t(mebibytes) << 20, has_value, bits);
}

EXPORT void weigh_batch(BitTest *test, float weight) { test->weight = weight; }

EXPORT uint32_t scan_bits(BitTest *test, float spread, float threshold, Peaks *peaks, float *largest) {
  test->scan(spread, threshold, peaks, largest);
  return test->first_left_out();
}

EXPORT Test *new_glitch_test(const uint32_t *program, uint32_t size, uint32_t bits, float threshold) {
  return new GlitchTest(program, size, bits, threshold);
}

EXPORT uint32_t read_largest(GlitchTest *test, void *room) { return give(test->largest, room); }

EXPORT void read_cones(GlitchTest *test, Peaks *peaks, uint32_t *coverage) {
  for (const auto &cone : test->cones) *peaks++ = cone.peaks, *coverage++ = cone.coverage;
}

EXPORT uint32_t read_terms(GlitchTest *test, uint32_t cone, uint32_t peak, void *room) {
  return give(test->cones[cone].terms[peak], room);
}
