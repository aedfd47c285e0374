// The tester on CXXRTL, with a UART of the host's baud rate at the other end of its two pins.
//
// Standard input has 32-bit words: a byte in bits 7:0, and above it the length of a bit in
// 1/256 cycles; a length of zero presses reset. Received bytes go to standard output.
#include "model.h"

#include <cstdint>
#include <deque>
#include <poll.h>
#include <unistd.h>

namespace {

constexpr unsigned FRACTION = 256, FRAME_BITS = 10, CYCLES_A_POLL = 512;

struct Line {
  uint32_t bit_length = 0;
  // Time since the start bit of the byte being sent, and of that being received.
  uint64_t sending_for = 0, receiving_for = 0;
  unsigned frame = 0, received = 0, bits_received = 0;
  bool sending = false, receiving = false;

  void send(uint32_t word) {
    bit_length = word >> 8, frame = 0x200 | (word & 0xff) << 1;
    sending = true, sending_for = 0;
  }

  bool drive() {
    if (!sending) return true;
    const bool level = frame >> sending_for / bit_length & 1;
    sending = (sending_for += FRACTION) < uint64_t(FRAME_BITS) * bit_length;
    return level;
  }

  void sample(bool level) {
    if (!receiving) {
      receiving = !level && bit_length, receiving_for = received = bits_received = 0;
    } else if ((receiving_for += FRACTION) >= bits_received * bit_length + bit_length / 2) {
      received |= level << bits_received++;
      if (bits_received == FRAME_BITS) receiving = false, putchar(received >> 1 & 0xff);
    }
  }
};

// False once the other side has gone.
bool collect(std::deque<uint32_t> &words, bool wait) {
  static unsigned char bytes[4096];
  static size_t held = 0;
  pollfd input = {STDIN_FILENO, POLLIN, 0};
  if (poll(&input, 1, wait ? -1 : 0) <= 0) return true;
  const ssize_t count = read(STDIN_FILENO, bytes + held, sizeof bytes - held);
  if (count <= 0) return false;
  size_t used = 0;
  for (held += count; held - used >= 4; used += 4)
    words.push_back(bytes[used] | bytes[used + 1] << 8 | bytes[used + 2] << 16 |
                    uint32_t(bytes[used + 3]) << 24);
  for (size_t n = used; n < held; n++) bytes[n - used] = bytes[n];
  held -= used;
  return true;
}

}  // namespace

int main() {
  static Model model;
  Line line;
  std::deque<uint32_t> words = {0};
  for (bool quiet = false; collect(words, quiet); fflush(stdout)) {
    quiet = true;
    for (unsigned n = 0; n < CYCLES_A_POLL; n++) {
      bool resets = false;
      if (!line.sending && !words.empty()) {
        if (words.front() >> 8) line.send(words.front());
        else resets = true;
        words.pop_front();
      }
      model.top.p_rst.set(resets);
      model.top.p_rx.set(line.drive());
      model.cycle([&] {
        line.sample(value_of(model.top.p_tx).get<bool>());
        quiet &= value_of(model.top.p_idle).get<bool>() && !line.sending && !line.receiving;
      });
    }
  }
}
