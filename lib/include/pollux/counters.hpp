#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace pollux {

enum class Counter : std::uint8_t {
  frames_sent,
  frames_received,
  messages_sent,
  messages_received,
  messages_failed,
  bytes_copied,
  retransmits,
  acks_sent,
  probes_sent,
  flows_opened,
  flows_accepted,
  peers_created,
  peers_retired,
  peers_dead,
  paths_narrowed,
  frames_forwarded,
  frames_handed_over,
  group_views,
  pool_empty,
  drop_truncated,
  drop_foreign,
  drop_checksum,
  drop_version,
  drop_type,
  drop_length,
  drop_no_port,
  drop_token,
  drop_cookie,
  drop_sequence,
  drop_ack,
  drop_duplicate,
  drop_over_budget,
  drop_too_many_peers,
  drop_group,
  drop_no_host,
  drop_hand_over,
  drop_link_stalled,
};

inline constexpr std::size_t kCounterCount =
    static_cast<std::size_t>(Counter::drop_link_stalled) + 1;

struct CounterLabel {
  Counter counter;
  std::string_view name;
  std::string_view meaning;
};

/// Every counter, in the enumeration's order.
[[nodiscard]] const std::array<CounterLabel, kCounterCount>& counter_labels() noexcept;

/// The counters' values at one moment. They only grow.
class Counters {
 public:
  [[nodiscard]] std::uint64_t operator[](Counter counter) const noexcept {
    return values_[static_cast<std::size_t>(counter)];
  }
  [[nodiscard]] std::uint64_t& operator[](Counter counter) noexcept {
    return values_[static_cast<std::size_t>(counter)];
  }

  Counters& operator+=(const Counters& other) noexcept;
  Counters& operator-=(const Counters& earlier) noexcept;

 private:
  std::array<std::uint64_t, kCounterCount> values_{};
};

}  // namespace pollux
