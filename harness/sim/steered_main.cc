// Runs a model with the packed ports `inputs` and `outputs`, as requests on standard input say.
// harness/sim/simulation.py writes the requests and reads the replies.
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <vector>

#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#endif

#include "packed_model.h"

enum Flag : uint32_t { RESET = 1, REPLY = 2 };

// It is followed by the inputs. It ends before its `cycles` are over when the output bits from
// `offset` on, under `mask`, equal `value`.
struct Request {
  uint32_t flags, cycles, offset, mask, value;

  bool is_met(const unsigned char *outputs) const {
    uint64_t window;
    memcpy(&window, outputs + offset / 8, sizeof window);
    return (window >> offset % 8 & mask) == value;
  }
};

static bool receive(void *into, size_t bytes) { return fread(into, 1, bytes, stdin) == bytes; }

int main() {
  // Standard output is the design's, for its print statements.
  FILE *replies = stderr;
#ifdef _WIN32
  _setmode(0, _O_BINARY), _setmode(2, _O_BINARY);
#endif
  setvbuf(replies, nullptr, _IOFBF, 1 << 16);
  std::vector<unsigned char> outputs(OUTPUT_BYTES + sizeof(uint64_t));
  model.record();

  for (Request request; receive(&request, sizeof request) && receive(inputs, INPUT_BYTES);) {
    set_reset(request.flags & RESET);

    uint32_t ran = 0;
    for (bool met = false; ran < request.cycles && !met; ran++) {
      model.cycle([&] { memcpy(outputs.data(), outputs_now(), OUTPUT_BYTES); });
      met = request.is_met(outputs.data());
    }
    if (request.flags & REPLY) {
      fwrite(&ran, sizeof ran, 1, replies);
      fwrite(outputs.data(), 1, OUTPUT_BYTES, replies);
      fflush(replies);
    }
  }
}
