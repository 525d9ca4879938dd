#pragma once

#include <array>
#include <chrono>
#include <cstdint>

#include <pollux/buffer.hpp>

#include "base/time.hpp"
#include "net/interface.hpp"
#include "transport/wire.hpp"

namespace pollux::transport {

/// A flow's record must outlive its cookie, or a replay could open the flow again.
inline constexpr Duration kCookieLifetime = std::chrono::seconds{20};

/// Numbers that a stranger cannot guess, all from one seed.
class Secrets {
 public:
  explicit Secrets(const std::array<std::uint64_t, 2>& seed) noexcept : key_{seed} {}

  [[nodiscard]] std::uint64_t draw() noexcept;

  /// A token or an incarnation: 32 bits, never 0.
  template <class Name>
  [[nodiscard]] Name draw_name() noexcept {
    return static_cast<Name>(draw() % UINT32_MAX + 1);
  }

  /// Makes `greeting` a cookie for the flow `token` on `route`, later than all before it.
  void sign(Greeting& greeting, const net::Route& route, Token token, Instant now) noexcept;
  [[nodiscard]] bool verify(const Greeting& greeting, const net::Route& route, Token token,
                            Instant now) const noexcept;

 private:
  [[nodiscard]] std::uint64_t hash(Bytes bytes) const noexcept;
  [[nodiscard]] std::uint64_t signature(Greeting greeting, const net::Route& route,
                                        Token token) const noexcept;

  std::array<std::uint64_t, 2> key_;
  std::uint64_t drawn_ = 0;
  Instant last_issued_;
};

}  // namespace pollux::transport
