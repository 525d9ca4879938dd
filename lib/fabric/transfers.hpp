#pragma once

#include <cstddef>
#include <deque>
#include <span>
#include <unordered_map>

#include "completion.hpp"
#include "station.hpp"

namespace pollux::fabric {

/// Fetches the bytes of offers that have been matched.
class Transfers {
 public:
  explicit Transfers(Station& station) noexcept : station_{&station} {}

  /// Fills all of `buffer`, and then reports `completion`.
  void start(Partner& from, const Offer& offer, std::span<std::byte> buffer, const Report& report,
             const Completion& completion);

  /// Each ignores what is not for a transfer that has yet to end.
  void on_chunk(const Partner& from, OperationId id, const Message& message);
  void on_ending(const Event& event);
  /// Returns how many it failed.
  std::size_t fail_all(const Partner& from);

  [[nodiscard]] bool has_unstarted() const noexcept { return !unstarted_.empty(); }
  void start_gets();

 private:
  struct Transfer {
    Partner* from;
    Offer offer;
    /// What chunks have yet to fill.
    std::span<std::byte> buffer;
    Report report;
    Completion completion;
    Region region;
  };
  using Table = std::unordered_map<OperationId, Transfer>;

  void request_chunks(OperationId id, Transfer& transfer);
  void end(Table::iterator at, int error = 0, Cause cause = Cause::none);

  Station* station_;
  Table transfers_;
  /// For each partner, the gets that Pollux has had no room for.
  std::unordered_map<Partner*, std::deque<OperationId>> unstarted_;
};

}  // namespace pollux::fabric
