// The model that Verilator made of design.v, clocked once a call, as model.h does for CXXRTL.
#pragma once

#include "Vtop.h"
#include "undefined.h"

#ifdef WAVEFORM
#include <verilated_vcd_c.h>
#endif

class Model {
 public:
  Vtop top;

  Model() {
    Verilated::traceEverOn(true);
    undefined.start(&top.undefined);
  }

  // Calls `sample` when the outputs show the present inputs and state, then takes the clock edge.
  template <class Sample>
  void cycle(Sample sample) {
    evaluate(false);
    sample();
    evaluate(true);
    undefined.advance();
  }

  void record() {
#ifdef WAVEFORM
    if (vcd().isOpen()) return;
    top.trace(&vcd(), 99);
    vcd().open("waveform.vcd");
#endif
  }

 private:
  Undefined undefined;

  void evaluate(bool clock) {
    top.clk = clock;
    top.eval();
#ifdef WAVEFORM
    if (vcd().isOpen()) vcd().dump(time += 5);
#endif
  }

#ifdef WAVEFORM
  // No member, since a static model outlives the lists from which this removes itself.
  static VerilatedVcdC &vcd() {
    static VerilatedVcdC file;
    return file;
  }
  uint64_t time = 0;
#endif
};
