// Compares the sets in all that a probe on a net may see through glitches: each register behind
// it, in this cycle and the one before. cones.py finds those registers.
#pragma once
#include "parities.h"
#include "probes.h"

class GlitchTest : public Test {
 public:
  // The weakest test that a cone has had in any cycle.
  enum Coverage : uint32_t { JOINT, LINEAR, IN_PIECES };

  struct Cone {
    const uint32_t *bits;
    uint32_t width;
    std::vector<uint32_t> inner;  // The cones of which this is the smallest that contains them.
    Coverage coverage = JOINT;
    uint32_t due_in = 0;
    Peaks peaks = {};
    std::vector<uint32_t> terms[2];  // Of the XORs at those peaks.
  };
  std::vector<Cone> cones;
  std::vector<float> largest;  // For each cycle.

  // The program has, for each cone, the next that contains it, its width and its bits.
  GlitchTest(const uint32_t *program, uint32_t size, uint32_t bits, float threshold)
      : program(program, program + size), threshold(threshold), outermost_with(bits) {
    const uint32_t *word = this->program.data();
    cones.resize(*word++);
    for (uint32_t n = 0; n < cones.size(); n++) {
      const uint32_t outer = *word++;
      cones[n].width = *word++, cones[n].bits = word, word += cones[n].width;
      if (outer != n) cones[outer].inner.push_back(n);
      for (uint32_t k = 0; outer == n && k < cones[n].width; k++) outermost_with[cones[n].bits[k]].push_back(n);
    }
  }

  void observe(const Probes &probes, const Sets &sets) override {
    this->probes = &probes, this->sets = &sets;
    if (probes.cycle == 1) every_parity.start(sets);
    largest.resize(probes.cycle);
    for (const uint32_t bit : probes.changed)
      if (probes.now(bit).kind >= Probes::RANDOM)
        for (const uint32_t n : outermost_with[bit])
          if (std::exchange(cones[n].due_in, probes.cycle) != probes.cycle) visit(cones[n], true);
  }

 private:
  static constexpr unsigned JOINT_BITS = EveryParity::MOST_BITS, LINEAR_BITS = ConstantParities::MOST_BITS;

  const std::vector<uint32_t> program;
  const float threshold;
  std::vector<std::vector<uint32_t>> outermost_with;
  const Probes *probes;
  const Sets *sets;
  EveryParity every_parity;
  ConstantParities constant_parities;
  // What the present cone sees, without what is uniform or public.
  std::vector<uint32_t> terms;
  std::vector<const Copies *> values;
  std::vector<uint64_t> signatures;
  // Many cones differ only in uniform bits. This remembers what has been searched.
  std::vector<uint64_t> searched = std::vector<uint64_t>(1 << 15);
  bool is_excused = false;
  uint64_t random = 0x9e3779b97f4a7c15;

  // What a cone joins to give a public bit may hide a leak in the cones inside it.
  void visit(Cone &cone, bool is_outermost) {
    if (!gather(cone)) return;
    is_excused = false;
    if (terms.size() > JOINT_BITS && is_outermost && search_linearly(cone)) keep(constant_parities.basis);
    const bool is_wide = terms.size() > JOINT_BITS;
    if (is_wide) cone.coverage = std::max(cone.coverage, LINEAR);
    if (is_wide && is_outermost) keep_a_random_few();
    if (!is_wide || is_outermost) search_jointly(cone);
    if (const bool was_excused = is_excused; is_wide || was_excused)
      for (const uint32_t n : cone.inner) visit(cones[n], was_excused);
  }

  // Whether the cone sees anything that is new in this cycle, and anything that may be secret.
  bool gather(const Cone &cone) {
    terms.clear(), values.clear(), signatures.clear();
    bool is_new = false, is_secret = false;
    const auto add = [&](uint32_t term, const Probes::Value &value) {
      is_secret |= value.kind == Probes::SECRET;
      const bool is_repeated = terms.size() <= JOINT_BITS && value.signature &&
                               std::count(signatures.begin(), signatures.end(), value.signature);
      if (is_repeated) return;
      terms.push_back(term), values.push_back(&value.copies), signatures.push_back(value.signature);
    };
    for (uint32_t n = 0; n < cone.width; n++) {
      const uint32_t bit = cone.bits[n];
      const bool has_changed = probes->has_changed(bit);
      if (const auto now = probes->now(bit); now.kind >= Probes::RANDOM) add(2 * bit, now), is_new |= has_changed;
      if (const auto old = probes->before(bit); has_changed && old.kind >= Probes::RANDOM) add(2 * bit + 1, old);
    }
    return is_new && is_secret;
  }

  void keep(const std::vector<uint32_t> &places) {
    for (size_t n = 0; n < places.size(); n++) swap(n, places[n]);
    terms.resize(places.size());
  }

  void keep_a_random_few() {
    for (size_t n = 0; n < JOINT_BITS; n++) {
      random = random * 6364136223846793005 + 1442695040888963407;
      swap(n, n + (random >> 33) % (terms.size() - n));
    }
    terms.resize(JOINT_BITS);
  }

  void swap(size_t a, size_t b) {
    std::swap(terms[a], terms[b]), std::swap(values[a], values[b]), std::swap(signatures[a], signatures[b]);
  }

  void search_jointly(Cone &cone) {
    uint64_t key = probes->cycle;
    for (size_t n = 0; n < terms.size(); n++) key += (signatures[n] ^ signatures[n] >> 29) * 0xbf58476d1ce4e5b9;
    if (std::exchange(searched[(key >> 32) % searched.size()], key) == key) return;
    Parity found;
    const float score = every_parity.search(values.data(), terms.size(), *sets, threshold, found);
    if (score > threshold && !probes->public_bits.by_signature.empty()) {
      Parity unused;
      constant_parities.search(values.data(), terms.size(), *sets, threshold, unused);
      if (joins_a_public_bit()) {
        is_excused = true, searched[(key >> 32) % searched.size()] = 0;
        return;
      }
    }
    note(cone, score, found, 0);
  }

  // Whether the `basis` says all that the cone sees, and is few enough for a joint test.
  bool search_linearly(Cone &cone) {
    bool has_found = false;
    for (size_t first = 0; first < terms.size(); first += LINEAR_BITS) {
      Parity found;
      const unsigned count = std::min<size_t>(terms.size() - first, LINEAR_BITS);
      const float score = constant_parities.search(&values[first], count, *sets, threshold, found);
      if (joins_a_public_bit())
        is_excused = true;
      else
        note(cone, score, found, first);
      has_found |= score > 0;
    }
    if (terms.size() <= LINEAR_BITS) return !has_found && constant_parities.basis.size() <= JOINT_BITS;
    mark_in_pieces(cone);
    return false;
  }

  void mark_in_pieces(Cone &cone) {
    if (std::exchange(cone.coverage, IN_PIECES) != IN_PIECES)
      for (const uint32_t n : cone.inner) mark_in_pieces(cones[n]);
  }

  // The shares of an output must meet somewhere, and so must an input and its mask.
  bool joins_a_public_bit() const {
    std::vector<uint64_t> basis;
    const auto reduced = [&](uint64_t signature) {
      for (const uint64_t each : basis) signature = std::min(signature, signature ^ each);
      return signature;
    };
    for (const uint64_t each : constant_parities.signatures)
      if (const uint64_t rest = reduced(each)) basis.push_back(rest);
    if (!basis.empty())
      for (const auto &[signature, bit] : probes->public_bits.by_signature)
        if (!reduced(signature) && probes->cycle <= bit.until) return true;
    return false;
  }

  void note(Cone &cone, float score, const Parity &found, size_t first_term) {
    largest.back() = std::max(largest.back(), score);
    if (score <= threshold) return;
    const auto store = [&](Peaks::Peak &peak, std::vector<uint32_t> &own) {
      peak = {found.score, probes->cycle}, own.clear();
      for (const uint32_t place : found.chosen) own.push_back(terms[first_term + place]);
    };
    if (cone.peaks.first.cycle <= 1) store(cone.peaks.first, cone.terms[0]);
    if (score > std::abs(cone.peaks.largest.score)) store(cone.peaks.largest, cone.terms[1]);
  }
};
