// A small RAM with a clocked write and an asynchronous read. INIT has word 0 in its lowest bits.
module kyberbench_lut_ram #(
  parameter integer WIDTH = 1,
  parameter integer ADDRESS_BITS = 5,
  parameter [255:0] INIT = 0
) (
  input wire clock,
  input wire write,
  input wire [ADDRESS_BITS-1:0] write_address,
  input wire [WIDTH-1:0] write_data,
  input wire [ADDRESS_BITS-1:0] read_address,
  output wire [WIDTH-1:0] read_data
);
  reg [WIDTH-1:0] words [0:2**ADDRESS_BITS-1];

  integer index;
  initial
    for (index = 0; index < 2**ADDRESS_BITS; index = index + 1)
      words[index] = INIT[index*WIDTH +: WIDTH];

  always @(posedge clock)
    if (write) words[write_address] <= write_data;

  assign read_data = words[read_address];
endmodule
