// The CXXRTL model in design.cc, clocked once a call.
#pragma once

#include "design.cc"

#include "undefined.h"

#ifndef SINGLE_PASS  // Known beforehand only with lean.h.
#define SINGLE_PASS false
#endif

#ifdef WAVEFORM
#include <cxxrtl/cxxrtl_vcd.h>
#include <fstream>
#endif

// A port is a `value` or a `wire`, depending on what drives it.
template <size_t Bits> auto &value_of(const cxxrtl::value<Bits> &port) { return port; }
template <size_t Bits> auto &value_of(const cxxrtl::wire<Bits> &port) { return port.curr; }

class Model {
 public:
  cxxrtl_design::p_top top;

  Model() { undefined.start(&top.p_undefined); }

  // Calls `sample` when the outputs show the present inputs and state, then takes the clock edge.
  template <class Sample>
  void cycle(Sample sample) {
    if (!single_pass) settle();
    draw(false);
    // One evaluation gives both the outputs and the next state, so the falling edge is skipped.
    top.prev_p_clk.set(false);
    top.p_clk.set(true);
    single_pass = top.eval();
    sample();
    top.commit();
    undefined.advance();
    draw(true);
  }

  void record() {
#ifdef WAVEFORM
    if (file.is_open()) return;
    file.open("waveform.vcd");
    cxxrtl::debug_items items;
    top.debug_info(&items, nullptr, "top ");
    vcd.timescale(1, "ns");
    vcd.add_without_memories(items);
#endif
  }

 private:
  Undefined undefined;
  // False where Yosys could not order the logic, which then needs several passes to settle.
  bool single_pass = SINGLE_PASS;

  void settle() {
    top.p_clk.set(false);
    top.step();
  }

#ifdef WAVEFORM
  std::ofstream file;
  cxxrtl::vcd_writer vcd;
  uint64_t time = 0;

  void draw(bool clock) {
    if (!file.is_open()) return;
    top.p_clk.set(clock);
    top.step();
    vcd.sample(time += 5);
    file << vcd.buffer;
    vcd.buffer.clear();
  }
#else
  void draw(bool) {}
#endif
};
