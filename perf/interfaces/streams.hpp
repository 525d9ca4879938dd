#pragma once

#include <array>
#include <chrono>
#include <cstddef>

#include <pollux/pollux.hpp>

#include "streams.h"

namespace pollux::perf {

inline constexpr std::size_t kMessages = 200'000;
inline constexpr std::array<std::byte, kMessageSize> kPayload{std::byte{1}};

[[nodiscard]] inline std::size_t first_byte(const Message& message) {
  return std::to_integer<std::size_t>(message.bytes().front());
}

/// Messages a second. `stream` returns how many arrived.
template <class Stream>
double rate_of(Stream stream) {
  const auto start = std::chrono::steady_clock::now();
  const std::size_t arrived = stream();
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  if (arrived != kMessages) throw Error{"the messages that arrived are not those that were sent"};
  return kMessages / time.count();
}

std::size_t cpp_single(Endpoint& from, Endpoint& to, std::size_t count);
std::size_t cpp_polled(Endpoint& from, Endpoint& to, std::size_t count);
std::size_t cpp_bursts(Endpoint& from, Endpoint& to, std::size_t count);
double asio_callbacks(Endpoint from, Endpoint to);
double asio_coroutines(Endpoint from, Endpoint to);
double asio_ready_awaitables(Endpoint from, Endpoint to);
double asio_coroutine_bursts(Endpoint from, Endpoint to);

}  // namespace pollux::perf
