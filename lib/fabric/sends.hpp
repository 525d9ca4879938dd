#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <unordered_map>
#include <vector>

#include "completion.hpp"
#include "station.hpp"

namespace pollux::fabric {

/// When a send counts as complete.
enum class Level : std::uint8_t {
  reusable,     ///< Its buffer may be used again.
  transmitted,  ///< The peer's engine has it.
  delivered,    ///< It is in a receive's buffer.
};

struct Send {
  Bytes bytes;
  std::optional<std::uint64_t> tag;
  std::optional<std::uint64_t> data;
  Level level = Level::reusable;
  /// The buffer is the application's again as soon as the call returns.
  bool injected = false;
  Report report;
};

/// An endpoint's sends, from the call until they end.
class Sends {
 public:
  explicit Sends(Station& station) noexcept : station_{&station} {}

  /// False, with nothing sent, if the application must let the endpoint progress first.
  [[nodiscard]] bool start(Partner& to, const Send& send);

  void on_request(Partner& from, const Request& request);
  /// Each ignores an `id` that is not of a send that has yet to end.
  void on_done(const Partner& from, OperationId id);
  void on_ending(const Event& event);
  /// Returns how many it failed. One that has left in good order may have acknowledged the eager
  /// ones, which then end by their own events.
  std::size_t fail_all(const Partner& to, bool has_left);

  [[nodiscard]] bool has_chunks() const noexcept { return !requested_.empty(); }
  void send_chunks();
  /// Whether the application believes that it has sent bytes that only we have.
  [[nodiscard]] bool holds_injected() const noexcept { return injected_ != 0; }

 private:
  struct Pending {
    Partner* to;
    Report report;
    /// Of an offer: what has yet to be sent.
    Bytes bytes;
    std::vector<std::byte> copy;
    Region region;
    OperationId receive = OperationId::none;
    bool is_offer = false;
  };
  using Pendings = std::unordered_map<OperationId, Pending>;

  [[nodiscard]] bool start_eager(Partner& to, const Head& head, const Send& send);
  void start_offer(Partner& to, const Head& head, const Send& send);
  /// Says whether all have gone.
  [[nodiscard]] bool send_chunks(Pending& pending);
  void end(Pendings::iterator at, int error = 0, Cause cause = Cause::none);

  Station* station_;
  Pendings pending_;
  /// For each partner, the offers whose bytes it has asked for, in order.
  std::unordered_map<Partner*, std::deque<OperationId>> requested_;
  std::size_t injected_ = 0;
};

}  // namespace pollux::fabric
