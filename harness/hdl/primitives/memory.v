// The dual-port memory behind the block RAM primitives and the XPM memories.
//
// It holds DEPTH words of the narrowest width that any port has. A wider port takes a power of two
// of adjacent words, and ignores the low bits of its address. Yosys merges those accesses into one
// wide port. A read that meets the other port's write gives the old word.
module kyberbench_memory #(
  parameter integer WIDTH = 1,
  parameter integer DEPTH = 2,
  parameter integer LANE = 1,  // The bits under one write enable. It divides WIDTH.
  parameter integer BLOCK = 0, DISTRIBUTED = 0,  // With neither, Yosys chooses.
  parameter integer NO_RW_CHECK = 0,  // Lets synthesis leave a read that meets a write undefined.
  parameter integer HAS_FILE = 0,
  parameter INIT_FILE = "none",
  parameter integer INIT_WORDS = 0,  // How many words start from INIT, with word 0 lowest.
  parameter INIT = 0,

  // Widths are in bits, and zero if the port does not read or does not write.
  parameter integer READ_WIDTH_A = 0, READ_WIDTH_B = 0,
  parameter integer WRITE_WIDTH_A = 0, WRITE_WIDTH_B = 0,
  parameter integer WRITE_MODE_A = 1, WRITE_MODE_B = 1,
  // A latency of one is the latch alone. Two or more end in the output register.
  parameter integer LATENCY_A = 1, LATENCY_B = 1,
  parameter LATCH_INIT_A = 0, LATCH_INIT_B = 0,
  parameter REGISTER_INIT_A = 0, REGISTER_INIT_B = 0,
  parameter RESET_VALUE_A = 0, RESET_VALUE_B = 0
) (
  input wire clock_a, clock_b,
  input wire enable_a, enable_b,
  input wire [31:0] address_a, address_b,
  input wire [(WRITE_WIDTH_A > 0 ? WRITE_WIDTH_A / LANE : 1)-1:0] write_a,
  input wire [(WRITE_WIDTH_B > 0 ? WRITE_WIDTH_B / LANE : 1)-1:0] write_b,
  input wire [(WRITE_WIDTH_A > 0 ? WRITE_WIDTH_A : 1)-1:0] write_data_a,
  input wire [(WRITE_WIDTH_B > 0 ? WRITE_WIDTH_B : 1)-1:0] write_data_b,
  input wire latch_reset_a, latch_reset_b,
  input wire register_enable_a, register_enable_b,
  input wire register_reset_a, register_reset_b,
  output wire [(READ_WIDTH_A > 0 ? READ_WIDTH_A : 1)-1:0] read_data_a,
  output wire [(READ_WIDTH_B > 0 ? READ_WIDTH_B : 1)-1:0] read_data_b
);
  localparam integer WRITE_FIRST = 0, NO_CHANGE = 2;  // One is read-first.
  localparam integer LANES = WIDTH / LANE;
  localparam integer ADDRESS_BITS = DEPTH > 1 ? $clog2(DEPTH) : 1;
  // A distributed ROM is made of LUTs, which Yosys calls logic.
  localparam IS_ROM = WRITE_WIDTH_A + WRITE_WIDTH_B == 0;
  localparam STYLE = BLOCK ? "block" : !DISTRIBUTED ? "auto" : IS_ROM ? "logic" : "distributed";

  (* ram_style = STYLE, no_rw_check = NO_RW_CHECK *)
  reg [WIDTH-1:0] words [0:DEPTH-1];

  // Word `index` of the `count` that a port takes. The low bits must be plain constants for Yosys.
  function [ADDRESS_BITS-1:0] word_address(input [31:0] address, input integer count, index);
    integer position;
    for (position = 0; position < ADDRESS_BITS; position = position + 1)
      word_address[position] = 2**position < count ? index[position] : address[position];
  endfunction

  genvar port, word, stage;
  generate
    if (INIT_WORDS > 0) begin : from_parameter
      integer index;
      initial
        for (index = 0; index < INIT_WORDS; index = index + 1)
          words[index] = INIT[index*WIDTH +: WIDTH];
    end else if (HAS_FILE) begin : from_file
      initial $readmemh(INIT_FILE, words);
    end

    for (port = 0; port < 2; port = port + 1) begin : ports
      localparam integer READS = (port ? READ_WIDTH_B : READ_WIDTH_A) / WIDTH;
      localparam integer WRITES = (port ? WRITE_WIDTH_B : WRITE_WIDTH_A) / WIDTH;
      localparam integer MODE = port ? WRITE_MODE_B : WRITE_MODE_A;
      localparam integer LATENCY = port ? LATENCY_B : LATENCY_A;
      localparam integer READ_BITS = READS > 0 ? READS * WIDTH : 1;
      localparam integer WRITE_WORDS = WRITES > 0 ? WRITES : 1;
      localparam [READ_BITS-1:0] LATCH_INIT = port ? LATCH_INIT_B : LATCH_INIT_A;
      localparam [READ_BITS-1:0] REGISTER_INIT = port ? REGISTER_INIT_B : REGISTER_INIT_A;
      localparam [READ_BITS-1:0] RESET_VALUE = port ? RESET_VALUE_B : RESET_VALUE_A;

      wire clock = port ? clock_b : clock_a;
      wire enable = port ? enable_b : enable_a;
      wire [31:0] address = port ? address_b : address_a;
      wire [WRITE_WORDS*LANES-1:0] write = WRITES == 0 ? 0 : port ? write_b : write_a;
      wire [WRITE_WORDS*WIDTH-1:0] write_data = port ? write_data_b : write_data_a;
      wire latch_reset = port ? latch_reset_b : latch_reset_a;
      wire register_enable = port ? register_enable_b : register_enable_a;
      wire register_reset = port ? register_reset_b : register_reset_a;
      wire read = enable && !(MODE == NO_CHANGE && |write);

      for (word = 0; word < WRITES; word = word + 1) begin : writes
        wire [ADDRESS_BITS-1:0] place = word_address(address, WRITES, word);
        integer lane;
        always @(posedge clock)
          for (lane = 0; lane < LANES; lane = lane + 1)
            if (enable && write[word*LANES + lane])
              words[place][lane*LANE +: LANE] <= write_data[word*WIDTH + lane*LANE +: LANE];
      end

      // The latch comes first, in the lowest bits, and each register follows it.
      localparam integer STAGES = LATENCY > 0 ? LATENCY : 1;
      wire [STAGES*READ_BITS-1:0] stages;

      for (word = 0; word < READS; word = word + 1) begin : reads
        wire [ADDRESS_BITS-1:0] place = word_address(address, READS, word);
        if (LATENCY == 0) begin : asynchronous
          assign stages[word*WIDTH +: WIDTH] = words[place];
        end else begin : clocked
          localparam integer BYPASSES = MODE == WRITE_FIRST ? WRITES : 0;
          reg [WIDTH-1:0] latch = LATCH_INIT[word*WIDTH +: WIDTH];
          integer source, lane;
          always @(posedge clock) begin
            if (read) begin
              latch <= words[place];
              for (source = word % WRITE_WORDS; source < BYPASSES; source = source + READS)
                for (lane = 0; lane < LANES; lane = lane + 1)
                  if (write[source*LANES + lane] && word_address(address, WRITES, source) == place)
                    latch[lane*LANE +: LANE] <= write_data[source*WIDTH + lane*LANE +: LANE];
            end
            if (latch_reset) latch <= RESET_VALUE[word*WIDTH +: WIDTH];
          end
          assign stages[word*WIDTH +: WIDTH] = latch;
        end
      end

      for (stage = 1; stage < STAGES && READS > 0; stage = stage + 1) begin : registers
        localparam LAST = stage == STAGES - 1;
        reg [READ_BITS-1:0] register = LAST ? REGISTER_INIT : 0;
        always @(posedge clock)
          if (LAST && register_reset) register <= RESET_VALUE;
          else if (!LAST || register_enable) register <= stages[(stage-1)*READ_BITS +: READ_BITS];
        assign stages[stage*READ_BITS +: READ_BITS] = register;
      end

      wire [READ_BITS-1:0] read_data = READS > 0 ? stages[(STAGES-1)*READ_BITS +: READ_BITS] : 0;
      if (port) begin : b
        assign read_data_b = read_data;
      end else begin : a
        assign read_data_a = read_data;
      end
    end
  endgenerate
endmodule
