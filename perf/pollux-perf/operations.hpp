#pragma once

#include <pollux/pollux.hpp>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "ledger.hpp"
#include "perf/timing/ticks.hpp"
#include "plan.hpp"

namespace pollux::perf {

/// The server's region for one lane of a `put`, `get` or `fetch-add` test. Throws `Error`.
[[nodiscard]] Region open_target(Endpoint& endpoint, const Plan& plan, std::size_t lane);

/// One lane's operations on that region, and the account of how they ended.
///
/// Each in flight holds a ticket, which is its tag and names its place in both ends' regions.
class Operations {
 public:
  Operations(Endpoint& endpoint, const Plan& plan, std::size_t lane);

  void aim_at(Peer peer, RegionKey key) noexcept { target_ = {peer, key}; }

  /// Starts the lane's operation `number`, if it returns `ok`.
  Status start(Endpoint& endpoint, std::uint64_t number);
  /// Returns when the operation started, or nothing if it had ended before.
  std::optional<Ticks> complete(const Event& event);

  /// The account since the last call, if the lane has now started `started` in all.
  Tally settle(std::uint64_t started) noexcept;

 private:
  Status start_transfer(Endpoint& endpoint, std::uint64_t number, std::size_t ticket);
  [[nodiscard]] Slice place_of(std::size_t ticket) const;

  Plan plan_;
  std::size_t lane_;
  std::size_t places_;
  Region memory_;
  Remote target_;
  std::vector<std::size_t> free_tickets_;
  std::vector<std::optional<Ticks>> start_by_ticket_;

  std::uint64_t settled_ = 0;
  Tally tally_;
  /// What `fetch_add` returned: each of 0, 1, 2 ... must come once.
  Ledger values_;
};

}  // namespace pollux::perf
