#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

#include <pollux/group_options.hpp>
#include <pollux/options.hpp>

#include "perf/timing/ticks.hpp"

namespace pollux::perf {

/// Where a server listens for control messages.
inline constexpr std::uint16_t kDefaultPort = 7470;

inline constexpr std::size_t kMaxEndpoints = 4096;
inline constexpr std::size_t kMaxWindow = std::size_t{1} << 16U;
inline constexpr std::size_t kMaxSize = std::size_t{1} << 40U;
inline constexpr std::size_t kRpcWindow = 128;
inline constexpr std::size_t kCounterSize = sizeof(std::uint64_t);

/// Large messages cycle over this much memory, as the raw floor does, if two of them fit.
inline constexpr std::size_t kSpan = std::size_t{1} << 20U;
/// Larger messages go one at a time and with no warm-up: either would only add memory and time.
inline constexpr std::size_t kHugeSize = std::size_t{64} << 20U;

/// How often each end leaves its loop to look at the control endpoint. Fewer than one round trip
/// in ten thousand meets that, so the percentiles do not show it.
inline constexpr std::chrono::milliseconds kControlPeriod{10};

enum class Test : std::uint8_t {
  latency,    ///< One exchange at a time.
  stream,     ///< One way, as fast as the receiver takes them.
  rpc,        ///< A window of exchanges.
  multicast,  ///< A stream to a group of servers.
  put,
  get,
  fetch_add,
};

[[nodiscard]] constexpr std::string_view to_string(Test test) noexcept {
  switch (test) {
    case Test::latency: return "latency";
    case Test::stream: return "stream";
    case Test::rpc: return "rpc";
    case Test::multicast: return "multicast";
    case Test::put: return "put";
    case Test::get: return "get";
    case Test::fetch_add: return "fetch-add";
  }
  return "unknown";
}

[[nodiscard]] constexpr std::string_view to_string(Receive receive) noexcept {
  return receive == Receive::placed ? "placed" : "scattered";
}

[[nodiscard]] constexpr std::string_view to_string(Order order) noexcept {
  return order == Order::sender ? "sender" : "total";
}

/// What both ends must know of a test.
struct Plan {
  Test test = Test::latency;
  Mode mode = Mode::ordered;
  std::size_t size = 32;
  /// Messages in flight over all endpoints. 0 leaves it to the test.
  std::size_t window = 0;
  std::size_t endpoints = 1;
  bool verify = false;
  Receive receive = Receive::placed;
  /// The client sends large messages as plain bytes, which Pollux must copy.
  bool copy = false;

  // Only for a multicast:
  std::size_t fanout = GroupSettings{}.fanout;
  Order order = GroupSettings{}.order;
  /// The client is one of the receivers too.
  bool own_messages = false;
};

/// When the client stops sending: at whichever comes first.
struct Limit {
  Seconds duration = Seconds::max();
  std::uint64_t count = std::numeric_limits<std::uint64_t>::max();
};

/// Whether the test is of remote memory, which is exact in every mode.
[[nodiscard]] constexpr bool is_remote(const Plan& plan) noexcept { return plan.test >= Test::put; }

[[nodiscard]] constexpr bool is_one_way(const Plan& plan) noexcept {
  return plan.test == Test::stream || plan.test == Test::multicast;
}

[[nodiscard]] constexpr bool may_lose(const Plan& plan) noexcept {
  return plan.mode == Mode::unreliable && !is_remote(plan);
}

[[nodiscard]] constexpr std::size_t messages_in_span(const Plan& plan) noexcept {
  return kSpan / std::max<std::size_t>(plan.size, 1);
}

/// For a stream, this applies only if `plan.window` is given or the messages are large.
[[nodiscard]] constexpr std::size_t window_of(const Plan& plan) noexcept {
  if (plan.window != 0) return plan.window;
  if (plan.test == Test::fetch_add || plan.size > kHugeSize) return 1;
  // With only one in flight, the link would idle for a round trip after each.
  const std::size_t spanning = std::max<std::size_t>(messages_in_span(plan), 2);
  if (is_one_way(plan)) return spanning;
  if (plan.test != Test::rpc) return std::min(spanning, kRpcWindow);
  return std::clamp<std::size_t>(kHugeSize / std::max<std::size_t>(plan.size, 1), 2, kRpcWindow);
}

[[nodiscard]] inline EndpointOptions endpoint_options(const Plan& plan, Ipv4 address) noexcept {
  EndpointOptions options{.address = address, .mode = plan.mode, .receive = plan.receive};
  options.max_message = std::max(options.max_message, plan.size);
  return options;
}

[[nodiscard]] inline GroupSettings group_settings(const Plan& plan) noexcept {
  GroupSettings settings{.fanout = plan.fanout, .order = plan.order};
  settings.max_message = std::max(settings.max_message, plan.size);
  return settings;
}

/// Each lane of a multicast has a group of its own.
[[nodiscard]] inline std::string group_name(std::uint32_t test_id, std::size_t lane) {
  return "perf-" + std::to_string(test_id) + "-" + std::to_string(lane);
}

/// How many turns a loop may take between two looks at the clock, and still be back in good time.
[[nodiscard]] constexpr unsigned turns_per_slice(const Plan& plan) noexcept {
  constexpr std::size_t kLightSize = 16384;
  constexpr std::size_t kFewEndpoints = 16;
  return plan.size <= kLightSize && plan.endpoints <= kFewEndpoints ? 64 : 4;
}

/// How long a receiver waits in silence for missing messages before it counts them as lost.
[[nodiscard]] constexpr Seconds patience(const Plan& plan) noexcept {
  constexpr double kSlowestBytesPerSecond = 1e7;
  if (may_lose(plan)) return Seconds{0.1};
  return Seconds{10 + static_cast<double>(plan.size) / kSlowestBytesPerSecond};
}

}  // namespace pollux::perf
