// Checks the parameters of an XPM memory, and turns them into those of memory.v.
// A width of zero says that the macro lacks that half of a port.
module kyberbench_xpm_memory #(
  parameter integer MEMORY_SIZE = 2048,
  parameter [255:0] MEMORY_PRIMITIVE = "auto",
  parameter [255:0] CLOCKING_MODE = "common_clock",
  parameter [255:0] ECC_MODE = "no_ecc",
  parameter MEMORY_INIT_FILE = "none",
  parameter MEMORY_INIT_PARAM = "0",
  parameter [255:0] WAKEUP_TIME = "disable_sleep",
  parameter integer AUTO_SLEEP_TIME = 0,
  parameter integer WRITE_PROTECT = 1,
  parameter [255:0] RST_MODE_A = "SYNC", RST_MODE_B = "SYNC",
  parameter integer ADDR_WIDTH_A = 1, ADDR_WIDTH_B = 1,
  parameter integer WRITE_DATA_WIDTH_A = 0, WRITE_DATA_WIDTH_B = 0,
  parameter integer BYTE_WRITE_WIDTH_A = 0, BYTE_WRITE_WIDTH_B = 0,
  parameter integer READ_DATA_WIDTH_A = 0, READ_DATA_WIDTH_B = 0,
  parameter integer READ_LATENCY_A = 1, READ_LATENCY_B = 1,
  parameter READ_RESET_VALUE_A = "0", READ_RESET_VALUE_B = "0",
  parameter [255:0] WRITE_MODE_A = "read_first", WRITE_MODE_B = "read_first"
) (
  input wire clka, clkb, rsta, rstb, ena, enb, regcea, regceb,
  input wire [(WRITE_DATA_WIDTH_A > 0 ? WRITE_DATA_WIDTH_A / BYTE_WRITE_WIDTH_A : 1)-1:0] wea,
  input wire [(WRITE_DATA_WIDTH_B > 0 ? WRITE_DATA_WIDTH_B / BYTE_WRITE_WIDTH_B : 1)-1:0] web,
  input wire [ADDR_WIDTH_A-1:0] addra,
  input wire [ADDR_WIDTH_B-1:0] addrb,
  input wire [(WRITE_DATA_WIDTH_A > 0 ? WRITE_DATA_WIDTH_A : 1)-1:0] dina,
  input wire [(WRITE_DATA_WIDTH_B > 0 ? WRITE_DATA_WIDTH_B : 1)-1:0] dinb,
  output wire [(READ_DATA_WIDTH_A > 0 ? READ_DATA_WIDTH_A : 1)-1:0] douta,
  output wire [(READ_DATA_WIDTH_B > 0 ? READ_DATA_WIDTH_B : 1)-1:0] doutb
);
  // Compares two words in either letter case.
  function same(input [255:0] left, right);
    same = (left | {32{8'h20}}) == (right | {32{8'h20}});
  endfunction

  // The lesser of two widths, of those that exist.
  function integer narrower(input integer left, right);
    narrower = left == 0 || right != 0 && right < left ? right : left;
  endfunction

  function integer write_mode(input [255:0] name);
    write_mode = same(name, "write_first") ? 0 : same(name, "read_first") ? 1
      : same(name, "no_change") ? 2 : name < 3 ? name[1:0] : -1;
  endfunction

  localparam integer NARROWEST_A = narrower(READ_DATA_WIDTH_A, WRITE_DATA_WIDTH_A);
  localparam integer NARROWEST_B = narrower(READ_DATA_WIDTH_B, WRITE_DATA_WIDTH_B);
  localparam integer WIDTH = narrower(NARROWEST_A, NARROWEST_B);
  localparam integer DEPTH = MEMORY_SIZE / WIDTH;
  localparam integer LANE = narrower(WIDTH, narrower(BYTE_WRITE_WIDTH_A, BYTE_WRITE_WIDTH_B));
  localparam integer MODE_A = write_mode(WRITE_MODE_A), MODE_B = write_mode(WRITE_MODE_B);

  // Whether a width is a power of two of the narrowest words, and divides the memory.
  function fits(input integer width);
    fits = width == 0 || width == WIDTH << $clog2(width / WIDTH) && MEMORY_SIZE % width == 0;
  endfunction

  function bytes_fit(input integer width, byte_width);
    bytes_fit = width == 0 || width % byte_width == 0 && byte_width % LANE == 0;
  endfunction

  // The vendor also takes each choice by its number.
  localparam AUTO = same(MEMORY_PRIMITIVE, "auto") || same(MEMORY_PRIMITIVE, "mixed")
    || MEMORY_PRIMITIVE == 0;
  localparam DISTRIBUTED = same(MEMORY_PRIMITIVE, "distributed") || MEMORY_PRIMITIVE == 1;
  localparam BLOCK = same(MEMORY_PRIMITIVE, "block") || MEMORY_PRIMITIVE == 2;
  localparam COMMON_CLOCK = same(CLOCKING_MODE, "common_clock") || CLOCKING_MODE == 0;
  localparam TWO_CLOCKS = same(CLOCKING_MODE, "independent_clock") || CLOCKING_MODE == 1;

  localparam IS_SIMPLE = READ_DATA_WIDTH_A == 0;
  localparam IS_TRUE_DUAL = WRITE_DATA_WIDTH_B > 0;
  // Only read-first promises the old word, and a DP16KD can't keep that with two write ports.
  localparam NO_RW_CHECK = !DISTRIBUTED && (IS_TRUE_DUAL || (IS_SIMPLE ? MODE_B : MODE_A) != 1);

  // Strings of hexadecimal words, with commas between them.
  localparam HAS_WORDS = MEMORY_INIT_PARAM != "" && MEMORY_INIT_PARAM != "0";
  localparam HAS_FILE = MEMORY_INIT_FILE != "none" && MEMORY_INIT_FILE != "NONE"
    && MEMORY_INIT_FILE != "None" && MEMORY_INIT_FILE != "";
  localparam integer INIT_LETTERS = $bits(MEMORY_INIT_PARAM) / 8 + 1;
  localparam integer RESET_LETTERS = ($bits(READ_RESET_VALUE_A) + $bits(READ_RESET_VALUE_B)) / 8;
  localparam integer INIT_BITS = HAS_WORDS ? MEMORY_SIZE : WIDTH;

  // The value of a digit, or 16 for any other letter.
  function [4:0] digit(input [7:0] letter);
    digit = letter >= "0" && letter <= "9" ? letter[3:0]
      : (letter | 8'h20) >= "a" && (letter | 8'h20) <= "f" ? letter[3:0] + 5'd9 : 5'd16;
  endfunction

  // Both parsers set the top bit of their result if the text is faulty.
  function [4*RESET_LETTERS:0] parse_word(input [8*RESET_LETTERS-1:0] text);
    integer at;
    reg [4:0] value;
    begin
      parse_word = 0;
      for (at = 0; at < RESET_LETTERS; at = at + 1) begin
        value = digit(text[8*at +: 8]);
        parse_word[4*at +: 4] = value[3:0];
        if (value[4] && text[8*at +: 8] != 0) parse_word[4*RESET_LETTERS] = 1'b1;
      end
    end
  endfunction

  function [INIT_BITS:0] parse_words(input [8*INIT_LETTERS-1:0] text);
    integer at, count;
    reg [7:0] letter;
    reg [4:0] value;
    reg [WIDTH-1:0] word;
    begin
      parse_words = 0;
      count = 0;
      word = 0;
      for (at = INIT_LETTERS - 1; at >= 0; at = at - 1) begin
        letter = text[8*at +: 8];
        value = digit(letter);
        if (letter == ",") begin
          count = count + 1;
          word = 0;
        end else if (!value[4] && count < DEPTH) begin
          word = word << 4 | value;
          parse_words[count*WIDTH +: WIDTH] = word;
        end else if (letter != 0 && letter != " ") parse_words[INIT_BITS] = 1'b1;
      end
    end
  endfunction

  localparam [INIT_BITS:0] INIT = parse_words(MEMORY_INIT_PARAM);
  localparam [4*RESET_LETTERS:0] RESET_A = parse_word(READ_RESET_VALUE_A);
  localparam [4*RESET_LETTERS:0] RESET_B = parse_word(READ_RESET_VALUE_B);

  generate
    if (!AUTO && !DISTRIBUTED && !BLOCK)
      $error("XPM memory: MEMORY_PRIMITIVE must be auto, block or distributed");
    if (!COMMON_CLOCK && !TWO_CLOCKS)
      $error("XPM memory: CLOCKING_MODE must be common_clock or independent_clock");
    if (!same(ECC_MODE, "no_ecc") && ECC_MODE != 0)
      $error("XPM memory: ECC_MODE must be no_ecc");
    if (!same(WAKEUP_TIME, "disable_sleep") && WAKEUP_TIME != 0)
      $error("XPM memory: WAKEUP_TIME must be disable_sleep");
    if (AUTO_SLEEP_TIME != 0)
      $error("XPM memory: AUTO_SLEEP_TIME must be 0");
    if (WRITE_PROTECT != 1)
      $error("XPM memory: WRITE_PROTECT must be 1");
    if (!same(RST_MODE_A, "sync") || !same(RST_MODE_B, "sync"))
      $error("XPM memory: RST_MODE_A and RST_MODE_B must be SYNC");
    if (MODE_A < 0 || MODE_B < 0)
      $error("XPM memory: a WRITE_MODE must be write_first, read_first or no_change");
    if (!fits(READ_DATA_WIDTH_A) || !fits(WRITE_DATA_WIDTH_A)
        || !fits(READ_DATA_WIDTH_B) || !fits(WRITE_DATA_WIDTH_B))
      $error("XPM memory: each DATA_WIDTH must divide MEMORY_SIZE, in ratios of powers of two");
    if (!bytes_fit(WRITE_DATA_WIDTH_A, BYTE_WRITE_WIDTH_A)
        || !bytes_fit(WRITE_DATA_WIDTH_B, BYTE_WRITE_WIDTH_B) || WIDTH % LANE != 0)
      $error("XPM memory: a BYTE_WRITE_WIDTH must divide the data widths");
    if (READ_LATENCY_A < BLOCK || READ_LATENCY_B < BLOCK)
      $error("XPM memory: a READ_LATENCY must be at least 1 in block RAM");
    if (DISTRIBUTED && IS_TRUE_DUAL)
      $error("XPM memory: MEMORY_PRIMITIVE can't be distributed with two write ports");
    if (INIT[INIT_BITS])
      $error("XPM memory: MEMORY_INIT_PARAM must be hexadecimal words that fit in MEMORY_SIZE");
    if (RESET_A[4*RESET_LETTERS] || RESET_B[4*RESET_LETTERS])
      $error("XPM memory: a READ_RESET_VALUE must be a string of hexadecimal digits");
  endgenerate

  localparam integer LANES_A = WRITE_DATA_WIDTH_A / LANE, LANES_B = WRITE_DATA_WIDTH_B / LANE;
  wire [(LANES_A > 0 ? LANES_A : 1)-1:0] write_a;
  wire [(LANES_B > 0 ? LANES_B : 1)-1:0] write_b;
  genvar lane;
  generate
    for (lane = 0; lane < LANES_A || lane == 0; lane = lane + 1) begin : lanes_a
      assign write_a[lane] = wea[lane == 0 ? 0 : lane * LANE / BYTE_WRITE_WIDTH_A];
    end
    for (lane = 0; lane < LANES_B || lane == 0; lane = lane + 1) begin : lanes_b
      assign write_b[lane] = web[lane == 0 ? 0 : lane * LANE / BYTE_WRITE_WIDTH_B];
    end
  endgenerate

  // An address counts the narrower words of its own port.
  wire [31:0] address_a = addra << $clog2(NARROWEST_A / WIDTH);
  wire [31:0] address_b = addrb << $clog2(NARROWEST_B / WIDTH);

  // The reset and its value belong to the last stage alone.
  kyberbench_memory #(
    .WIDTH(WIDTH), .DEPTH(DEPTH), .LANE(LANE),
    .BLOCK(BLOCK), .DISTRIBUTED(DISTRIBUTED), .NO_RW_CHECK(NO_RW_CHECK),
    .HAS_FILE(HAS_FILE), .INIT_FILE(MEMORY_INIT_FILE),
    .INIT_WORDS(HAS_WORDS ? DEPTH : 0), .INIT(INIT),
    .READ_WIDTH_A(READ_DATA_WIDTH_A), .READ_WIDTH_B(READ_DATA_WIDTH_B),
    .WRITE_WIDTH_A(WRITE_DATA_WIDTH_A), .WRITE_WIDTH_B(WRITE_DATA_WIDTH_B),
    .WRITE_MODE_A(MODE_A), .WRITE_MODE_B(MODE_B),
    .LATENCY_A(READ_LATENCY_A), .LATENCY_B(READ_LATENCY_B),
    .LATCH_INIT_A(READ_LATENCY_A == 1 ? RESET_A : 0),
    .LATCH_INIT_B(READ_LATENCY_B == 1 ? RESET_B : 0),
    .REGISTER_INIT_A(RESET_A), .REGISTER_INIT_B(RESET_B),
    .RESET_VALUE_A(RESET_A), .RESET_VALUE_B(RESET_B)
  ) memory (
    .clock_a(clka), .clock_b(COMMON_CLOCK ? clka : clkb),
    .enable_a(ena), .enable_b(enb),
    .address_a(address_a), .address_b(address_b),
    .write_a(write_a), .write_b(write_b),
    .write_data_a(dina), .write_data_b(dinb),
    .latch_reset_a(READ_LATENCY_A == 1 && rsta), .latch_reset_b(READ_LATENCY_B == 1 && rstb),
    .register_enable_a(regcea), .register_enable_b(regceb),
    .register_reset_a(rsta), .register_reset_b(rstb),
    .read_data_a(douta), .read_data_b(doutb)
  );
endmodule
