// The values of a CXXRTL model as plain integers.
//
// Yosys's own runtime keeps every value in 32-bit chunks and loops over them, and a compiler spends
// most of its time removing those loops. This one has the same interface, as far as Amaranth's
// cells need it. harness/sim/build.py takes Yosys's for a design that needs more.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#define LEAN inline __attribute__((always_inline))

namespace cxxrtl {

// An unsigned integer of more than 64 bits.
template <size_t Count>
struct limbs {
  uint64_t at[Count];

#define LIMBWISE(op)                                          \
  limbs operator op(const limbs &other) const {               \
    limbs y;                                                  \
    for (size_t n = 0; n < Count; n++) y.at[n] = at[n] op other.at[n]; \
    return y;                                                 \
  }
  LIMBWISE(&) LIMBWISE(|) LIMBWISE(^)
#undef LIMBWISE

  limbs operator~() const {
    limbs y;
    for (size_t n = 0; n < Count; n++) y.at[n] = ~at[n];
    return y;
  }
  limbs operator+(const limbs &other) const {
    limbs y;
    for (size_t n = 0, carry = 0; n < Count; n++) {
      y.at[n] = at[n] + other.at[n] + carry;
      carry = y.at[n] < at[n] || (carry && y.at[n] == at[n]);
    }
    return y;
  }
  limbs operator-(const limbs &other) const { return ~(~*this + other); }
  bool operator<(const limbs &other) const {
    for (size_t n = Count; n--;)
      if (at[n] != other.at[n]) return at[n] < other.at[n];
    return false;
  }
  bool operator==(const limbs &other) const {
    uint64_t differ = 0;
    for (size_t n = 0; n < Count; n++) differ |= at[n] ^ other.at[n];
    return !differ;
  }
};

template <size_t Bits>
using word = std::conditional_t<(Bits <= 32), uint32_t,
                                std::conditional_t<(Bits <= 64), uint64_t, limbs<(Bits + 63) / 64>>>;

// The 64 bits of x from `offset` on. There are zeros below and above x.
LEAN uint64_t window(uint64_t x, ptrdiff_t offset) {
  return offset <= -64 || offset >= 64 ? 0 : offset < 0 ? x << -offset : x >> offset;
}
template <size_t Count>
LEAN uint64_t window(const limbs<Count> &x, ptrdiff_t offset) {
  const size_t low = offset >> 6, high = low + 1;
  return (low < Count ? x.at[low] >> (offset & 63) : 0) |
         (high < Count ? x.at[high] << 1 << (63 - (offset & 63)) : 0);
}

// ORs x, moved up by `offset`, into y. Wide values go through this one copy of the loop.
inline __attribute__((noinline)) void deposit(uint64_t *y, ptrdiff_t y_count, const uint64_t *x,
                                              ptrdiff_t x_count, ptrdiff_t offset) {
  const ptrdiff_t first = offset >> 6, shift = offset & 63;
  for (ptrdiff_t n = first < 0 ? 0 : first; n < y_count && n - first <= x_count; n++) {
    if (n - first < x_count) y[n] |= x[n - first] << shift;
    if (n - first > 0) y[n] |= x[n - first - 1] >> 1 >> (63 - shift);
  }
}
template <size_t Count>
LEAN void deposit(limbs<Count> &y, uint64_t x, ptrdiff_t offset) {
  deposit(y.at, Count, &x, 1, offset);
}
template <size_t Count, size_t Other>
LEAN void deposit(limbs<Count> &y, const limbs<Other> &x, ptrdiff_t offset) {
  deposit(y.at, Count, x.at, Other, offset);
}

template <size_t Bits, class From>
__attribute__((noinline)) word<Bits> wide_field(const From &x, ptrdiff_t offset) {
  word<Bits> y = {};
  deposit(y, x, -offset);
  y.at[(Bits - 1) / 64] &= ~uint64_t(0) >> (-Bits & 63);
  return y;
}

template <size_t High, size_t Low>
__attribute__((noinline)) word<High + Low> wide_concat(const word<High> &high, const word<Low> &low) {
  word<High + Low> y = {};
  deposit(y, low, 0), deposit(y, high, Low);
  return y;
}

// `Bits` bits of x from `offset` on.
template <size_t Bits, class From>
LEAN word<Bits> field(const From &x, ptrdiff_t offset) {
  constexpr uint64_t top = Bits ? ~uint64_t(0) >> (-Bits & 63) : 0;
  if constexpr (Bits <= 64) {
    return window(x, offset) & top;
  } else if constexpr (Bits <= 128) {
    return {window(x, offset), window(x, offset + 64) & top};
  } else {
    return wide_field<Bits>(x, offset);
  }
}

// The same for a constant offset, which is most of a design: it costs the compiler one shift.
template <size_t Bits, ptrdiff_t Offset, class From>
LEAN word<Bits> field(const From &x) {
  if constexpr (!std::is_integral_v<From> || !Bits || Bits > 64 || Offset <= -64 || Offset >= 64)
    return field<Bits>(x, Offset);
  else if constexpr (Offset < 0)
    return uint64_t(x) << -Offset & ~uint64_t(0) >> (64 - Bits);
  else
    return uint64_t(x) >> Offset & ~uint64_t(0) >> (64 - Bits);
}

template <size_t Bits> struct value;
template <class Whole, size_t Stop, size_t Start> struct part_of;
template <class High, class Low> struct joined;

// lean.py renames `slice` and `concat` to `part` and `join` where they are assigned to.
#define JOINABLE(Self)  \
  template <class Next> \
  LEAN joined<Self, std::remove_reference_t<Next>> join(Next &&next) { return {*this, next}; }

template <size_t Bits>
struct value {
  static constexpr size_t bits = Bits;
  word<Bits> x;

  LEAN constexpr value() : x{} {}
  LEAN constexpr value(std::nullptr_t, word<Bits> x) : x(x) {}
  template <class... Rest>
  LEAN explicit constexpr value(uint32_t low, Rest... rest) : x{} {
    if constexpr (Bits <= 64) {
      x = (uint64_t(low) | ... | (uint64_t(rest) << 32));
    } else {
      const uint32_t chunks[] = {low, rest...};
      for (size_t n = 0; n <= sizeof...(rest); n++) x.at[n / 2] |= uint64_t(chunks[n]) << n % 2 * 32;
    }
  }

  value(const value &) = default;
  value &operator=(const value &) & = default;  // Assigning to a slice must not compile.

  LEAN value val() const { return *this; }  // A copy: models keep references to the result.
  LEAN explicit operator bool() const { return !(x == word<Bits>{}); }
  LEAN bool operator==(value other) const { return x == other.x; }
  LEAN bool operator!=(value other) const { return !(x == other.x); }
  LEAN bool bit(size_t offset) const { return window(x, offset) & 1; }
  LEAN value bit_or(value other) const { return {nullptr, x | other.x}; }
  LEAN value update(value by, value mask) const { return {nullptr, (x & ~mask.x) | (by.x & mask.x)}; }
  template <class Integer> LEAN Integer get() const { return x; }
  template <class Integer> LEAN void set(Integer integer) { x = integer; }

  template <size_t Stop, size_t Start = Stop>
  LEAN value<Stop - Start + 1> slice() const {
    return {nullptr, field<Stop - Start + 1, Start>(x)};
  }
  template <size_t Low>
  LEAN value<Bits + Low> concat(const value<Low> &low) const {
    if constexpr (Bits + Low > 128) return {nullptr, wide_concat<Bits, Low>(x, low.x)};
    else return {nullptr, field<Bits + Low, -ptrdiff_t(Low)>(x) | field<Bits + Low, 0>(low.x)};
  }
  template <size_t Count>
  LEAN value<Count> repeat() const {
    static_assert(Bits == 1);
    if constexpr (Count <= 64) return {nullptr, field<Count, 0>(-uint64_t(x))};
    else return {nullptr, x ? field<Count, 0>(~word<Count>{}) : word<Count>{}};
  }
  template <size_t Stop, size_t Start = Stop>
  LEAN part_of<value, Stop, Start> part() { return {*this}; }
  JOINABLE(value)
};

// `select ->* high | low` is a multiplexer that takes no branch. lean.py writes it for `?:`.
template <size_t Bits>
struct chosen {
  value<1> select;
  value<Bits> high;

  LEAN value<Bits> operator|(value<Bits> low) const {
    if constexpr (Bits > 64) return select ? high : low;
    else return {nullptr, low.x ^ ((low.x ^ high.x) & -word<Bits>(select.x))};
  }
};
template <size_t Bits>
LEAN chosen<Bits> operator->*(value<1> select, value<Bits> high) { return {select, high}; }

template <class Whole, size_t Stop, size_t Start>
struct part_of {
  static constexpr size_t bits = Stop - Start + 1;
  Whole &whole;

  LEAN void operator=(value<bits> source) {
    constexpr size_t all = Whole::bits;
    if constexpr (all <= 64 || bits > 64) {
      const word<all> mask = field<all, -ptrdiff_t(Start)>(field<bits, 0>(~word<bits>{}));
      whole.x = (whole.x & ~mask) | field<all, -ptrdiff_t(Start)>(source.x);
    } else {
      const uint64_t change = field<bits, Start>(whole.x) ^ source.x;
      whole.x.at[Start / 64] ^= change << Start % 64;
      if constexpr (Stop / 64 > Start / 64) whole.x.at[Stop / 64] ^= change >> (64 - Start % 64);
    }
  }
  JOINABLE(part_of)
};

template <class High, class Low>
struct joined {
  static constexpr size_t bits = High::bits + Low::bits;
  High &high;
  Low &low;

  LEAN void operator=(value<bits> source) {
    high = source.template slice<bits - 1, Low::bits>();
    low = source.template slice<Low::bits - 1, 0>();
  }
  JOINABLE(joined)
};

#undef JOINABLE

}  // namespace cxxrtl
