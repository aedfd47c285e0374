// The host of a KEM core: plays a list of commands on the four streams, and watches the rules in
// docs/ports.md. It knows no simulator. A device is any class with
//
//     Outputs cycle(const Inputs &);   // the outputs just before the clock edge, then the edge
//     void record();                   // start the waveform, if it has one
//
// harness/sim/kem.py writes job.bin and reads replies.bin, in words of 64 bits.
#pragma once

#include <cstring>

#include "job_words.h"

namespace kem_host {

struct Inputs {
  bool rst, cmd_valid, i_valid, o_ready, status_ready;
  uint64_t cmd, level, i, entropy;
};

struct Outputs {
  bool cmd_ready, i_ready, o_valid, status_valid;
  uint64_t o, status, activity;
  uint32_t broken_assertion = 0;
  bool entropy_taken = true;  // as for a core without that port
};

constexpr uint64_t NEVER = ~uint64_t(0), NO_PARAMETER_SET = 3;
constexpr unsigned UNITS = 4, IO_UNIT = 3;  // the core's three activity bits, then I/O
constexpr size_t MOST_WORDS = 4096;         // more than any command writes
constexpr unsigned FINAL_IDLE = 64;         // cycles in which a stray word would still be seen

using Words = std::vector<uint64_t>;

struct Command {
  uint64_t code, level, eager, profile, record, reset_at, cmd_pause, status_pause;
  Words input, i_pauses, o_pauses;

  uint64_t offered = NEVER, accepted = NEVER, cycles = 0, status = NEVER;
  uint64_t busy[UNITS] = {}, io_alone = 0, entropy_words = 0;
  bool always_takes_entropy = true;
  bool shows_payload = false;  // o__payload was not zero while o__valid was low
  Words output, timeline;
};

class Host {
 public:
  explicit Host(FILE *job)
      : hang_cycles(read_word<uint64_t>(job)), commands(read_word<uint64_t>(job)) {
    for (Command &c : commands) {
      for (uint64_t *field : {&c.code, &c.level, &c.eager, &c.profile, &c.record, &c.reset_at,
                              &c.cmd_pause, &c.status_pause})
        *field = read_word<uint64_t>(job);
      for (Words *list : {&c.input, &c.i_pauses, &c.o_pauses}) *list = read_words<uint64_t>(job);
    }
  }

  bool running() const { return !fault && idle < FINAL_IDLE; }
  bool wants_waveform() const { return closed < commands.size() && commands[closed].record; }

  Inputs drive() {
    noise = noise * 6364136223846793005u + 1442695040888963407u;
    Inputs in = {false, false, false, true, true, noise >> 62, noise >> 60 & 3, noise ^ (noise >> 32)};
    in.entropy = in.i * 0x9e3779b97f4a7c15u;
    if (may_offer(accepted) && cmd_waited++ >= commands[accepted].cmd_pause) {
      Command &c = commands[accepted];
      in.cmd_valid = true, in.cmd = c.code, in.level = c.level;
      if (c.offered == NEVER) c.offered = now;
    }
    if (may_offer(fed) && word < commands[fed].input.size() &&
        i_waited++ >= pause(commands[fed].i_pauses, word))
      in.i_valid = true, in.i = commands[fed].input[word];
    if (answered < commands.size())
      in.o_ready = o_waited >= pause(commands[answered].o_pauses, commands[answered].output.size());
    if (closed < commands.size()) {
      const Command &c = commands[closed];
      in.status_ready = taken > closed || status_waited >= c.status_pause;
      in.rst = c.offered != NEVER && now - c.offered == c.reset_at;
    }
    return in;
  }

  void observe(const Inputs &in, const Outputs &out) {
    if (in.rst) {
      accepted = fed = answered = taken = ++closed;
      word = cmd_waited = i_waited = o_waited = status_waited = quiet = 0;
    } else {
      if (out.broken_assertion && !fault)
        assertion = out.broken_assertion, fail("an assertion of the design fails");
      count_entropy(out);
      // In this order, a status can't share a cycle with the last word of its command.
      watch_status(in, out);
      watch_inputs(in, out);
      watch_output(in, out);
      count_activity(in, out);
      if (closed < taken && commands[closed].reset_at == NEVER) closed++;
      if (answered < commands.size() && quiet++ > hang_cycles)
        fail("the core hangs: no transfer on any stream, against rule K5");
    }
    idle += closed == commands.size();
    now++;
  }

  void report(FILE *file) const {
    for (size_t n = 0; n < (fault ? culprit + 1 : commands.size()); n++) {
      const Command &c = commands[n];
      const char *text = fault && n == culprit ? fault : "";
      const uint64_t words_read = n == fed_at_fault ? word_at_fault : c.input.size();
      const Words head = {c.status, c.cycles, c.io_alone, c.shows_payload, words_read, *text ? assertion : 0,
                          c.always_takes_entropy ? c.cycles : c.entropy_words};
      const Words busy(c.busy, c.busy + UNITS), letters(text, text + strlen(text));
      for (const Words *list : {&head, &c.output, &busy, &c.timeline, &letters}) write_words(*list, file);
    }
  }

 private:
  const uint64_t hang_cycles;
  std::vector<Command> commands;
  // How many commands have had: cmd accepted, all input read, status offered, status taken, and
  // their reset too, if they have one.
  size_t accepted = 0, fed = 0, answered = 0, taken = 0, closed = 0;
  size_t word = 0;
  uint64_t cmd_waited = 0, i_waited = 0, o_waited = 0, status_waited = 0;
  uint64_t now = 0, quiet = 0, idle = 0, noise = 1, held_word = 0;
  const char *fault = nullptr;
  unsigned assertion = 0;
  size_t culprit = 0, fed_at_fault = SIZE_MAX, word_at_fault = 0;

  static uint64_t pause(const Words &pauses, size_t n) { return n < pauses.size() ? pauses[n] : 0; }

  bool may_offer(size_t n) const {
    if (n >= commands.size()) return false;
    return n == closed || (commands[n].eager && commands[n].reset_at == NEVER &&
                           commands[n - 1].reset_at == NEVER && n <= accepted);
  }

  void fail(const char *rule) { fail(rule, answered); }
  void fail(const char *rule, size_t command) {
    if (fault) return;
    fault = rule, culprit = command < commands.size() ? command : commands.size() - 1;
    fed_at_fault = fed, word_at_fault = word;
  }
  // For a transfer that no running command accounts for.
  void fail_last(const char *rule) { fail(rule, answered ? answered - 1 : 0); }

  void watch_status(const Inputs &in, const Outputs &out) {
    if (taken < answered) {
      if (!out.status_valid || out.status != commands[taken].status)
        return fail("status changed or was withdrawn while stalled, against rule K2", taken);
    } else if (out.status_valid) {
      if (answered == accepted) return fail_last("a status came that no command asked for, against rule K4");
      if (answered == fed) return fail("status came before the last input word was read, against rule K4");
      if (o_waited) return fail("status came before the last output word was taken, against rule K4");
      if (out.status == 3 && commands[answered].level != NO_PARAMETER_SET)
        return fail("status is 3, which has no meaning but for the level 3");
      Command &c = commands[answered++];
      c.status = out.status, c.cycles = now - c.accepted;
    }
    if (!out.status_valid) return;
    if (in.status_ready) taken++, status_waited = 0;
    else status_waited++;
    quiet = 0;
  }

  void watch_inputs(const Inputs &in, const Outputs &out) {
    if (in.cmd_valid && out.cmd_ready) commands[accepted++].accepted = now, cmd_waited = quiet = 0;
    if (fed < accepted && commands[fed].input.empty()) fed++;
    if (!in.i_valid || !out.i_ready) return;
    if (fed == accepted) return fail("an input word was read ahead of its command, against rule K3", fed);
    i_waited = quiet = 0;
    if (++word == commands[fed].input.size()) fed++, word = 0;
  }

  void watch_output(const Inputs &in, const Outputs &out) {
    if (o_waited && (!out.o_valid || out.o != held_word))
      return fail("an output word changed or was withdrawn while stalled, against rule K2");
    if (!out.o_valid) {
      // Between commands, it counts for the last that was accepted, or else for the first.
      if (out.o && !commands.empty()) commands[accepted ? accepted - 1 : 0].shows_payload = true;
      return;
    }
    if (answered == accepted || commands[answered].accepted == now)
      return fail_last("an output word came with or after the status, against rule K4");
    if (in.o_ready) commands[answered].output.push_back(out.o), o_waited = 0;
    else held_word = out.o, o_waited++;
    quiet = 0;
    if (commands[answered].output.size() > MOST_WORDS) fail("the output does not end");
  }

  // A word that is taken between commands counts for the next one.
  void count_entropy(const Outputs &out) {
    if (answered == commands.size()) return;
    commands[answered].entropy_words += out.entropy_taken;
    commands[answered].always_takes_entropy &= out.entropy_taken;
  }

  void count_activity(const Inputs &in, const Outputs &out) {
    if (answered == accepted) return;
    Command &c = commands[answered];
    const bool io = (in.i_valid && out.i_ready) || (out.o_valid && in.o_ready);
    const uint64_t units = out.activity | io << IO_UNIT;
    for (unsigned unit = 0; unit < UNITS; unit++) c.busy[unit] += units >> unit & 1;
    c.io_alone += io && !out.activity;
    if (c.profile) c.timeline.push_back(units);
  }
};

template <class Device>
int run(Device &device) {
  FILE *job = fopen("job.bin", "rb"), *replies = fopen("replies.bin", "wb");
  if (!job || !replies) return perror("job.bin or replies.bin"), 1;
  Host host(job);
  Inputs power_up = {};
  power_up.rst = true;
  device.cycle(power_up);
  while (host.running()) {
    if (host.wants_waveform()) device.record();
    const Inputs in = host.drive();
    host.observe(in, device.cycle(in));
  }
  host.report(replies);
  return fclose(replies) != 0;
}

}  // namespace kem_host
