#pragma once

#include <compare>
#include <cstdint>

namespace pollux::transport {

/// A frame's number in its flow. It wraps, so two are compared by the short way between them.
class Seq {
 public:
  constexpr Seq() = default;
  constexpr explicit Seq(std::uint32_t value) noexcept : value_{value} {}

  [[nodiscard]] constexpr std::uint32_t value() const noexcept { return value_; }

  constexpr Seq& operator++() noexcept {
    ++value_;
    return *this;
  }
  [[nodiscard]] constexpr Seq operator+(std::uint32_t frames) const noexcept {
    return Seq{value_ + frames};
  }
  /// How far this is past `earlier`. Huge if it is in fact before.
  [[nodiscard]] constexpr std::uint32_t operator-(Seq earlier) const noexcept {
    return value_ - earlier.value_;
  }

  friend constexpr bool operator==(Seq, Seq) = default;
  friend constexpr std::strong_ordering operator<=>(Seq left, Seq right) noexcept {
    return static_cast<std::int32_t>(left - right) <=> 0;
  }

 private:
  std::uint32_t value_ = 0;
};

/// Every flow crosses the wrap at once, rather than one in a while after hours.
inline constexpr Seq kFirstSeq{-100U};

/// How far a flow may run past its oldest unacknowledged frame: 2 ms at 100 Gb/s.
inline constexpr std::uint32_t kMaxWindow = 16384;

}  // namespace pollux::transport
