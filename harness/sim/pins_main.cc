// Plays scripts on the packed ports `inputs` and `outputs` of a model.
// harness/sim/pins.py writes job.bin, and reads outputs.bin and times.bin. All hold 32-bit words.
#include <cstring>

#include "job_words.h"
#include "packed_model.h"

constexpr uint32_t NO_WAIT = ~uint32_t(0);

// The words of a step. It lasts for CYCLES, and then until the output bit UNTIL is high.
enum Field { UNTIL, CYCLES, RESET, INPUTS };

struct Track {
  Words steps, times;
  size_t next = 0;
  uint32_t elapsed = 0;
  const uint32_t *step() const { return next < steps.size() ? &steps[next] : nullptr; }
};

int main() {
  FILE *job = fopen("job.bin", "rb"), *trace = fopen("outputs.bin", "wb");
  FILE *times = fopen("times.bin", "wb");
  if (!job || !trace || !times) return perror("job.bin, outputs.bin or times.bin"), 1;
  const uint32_t hang_cycles = read_word(job);
  const uint32_t first_recorded = read_word(job), end = read_word(job);
  std::vector<Track> tracks(read_word(job));
  for (Track &track : tracks) track.steps = read_words(job);

  if (first_recorded == 0) model.record();
  set_reset(true);
  model.cycle([] {});

  Words driven(INPUT_BYTES / 4), outputs(OUTPUT_BYTES / 4), traced;
  for (uint32_t now = 0, progress = 0; now < end && now - progress < hang_cycles; now++) {
    bool running = false, reset = false;
    memset(driven.data(), 0, INPUT_BYTES);
    for (const Track &track : tracks)
      if (const uint32_t *step = track.step()) {
        for (size_t n = 0; n < INPUT_BYTES / 4; n++) driven[n] |= step[INPUTS + n];
        running = true, reset |= step[RESET];
      }
    if (!running) break;
    if (now == first_recorded) model.record();
    memcpy(inputs, driven.data(), INPUT_BYTES);
    set_reset(reset);
    model.cycle([&] { memcpy(outputs.data(), outputs_now(), OUTPUT_BYTES); });
    for (uint32_t word : outputs) traced.push_back(word);
    for (Track &track : tracks) {
      const uint32_t *step = track.step();
      if (!step) continue;
      if (++track.elapsed < step[CYCLES]) progress = now;
      else if (step[UNTIL] == NO_WAIT || outputs[step[UNTIL] / 32] >> step[UNTIL] % 32 & 1) {
        track.times.push_back(progress = now);
        track.next += INPUTS + INPUT_BYTES / 4, track.elapsed = 0;
      }
    }
  }

  fwrite(traced.data(), sizeof(uint32_t), traced.size(), trace);
  for (const Track &track : tracks) write_words(track.times, times);
  return fclose(trace) || fclose(times);
}
