#pragma once

#include <cstddef>
#include <deque>
#include <optional>
#include <unordered_map>
#include <vector>

#include "wire.hpp"

namespace pollux::fabric {

/// Another endpoint of the provider, or this one.
struct Partner {
  enum class Life : std::uint8_t { unmet, alive, left, dead };
  struct Queued {
    std::vector<std::byte> bytes;
    OperationId notified;
  };

  [[nodiscard]] bool is_gone() const noexcept { return life >= Life::left; }

  Address address;
  /// Of the last message from there.
  Incarnation incarnation = Incarnation::any;
  Life life = Life::unmet;
  Cause cause = Cause::none;
  /// The application has given it up while it lived, so its end is no news.
  bool is_forgotten = false;
  /// The cost of our messages that it may not have matched yet.
  std::size_t unmatched = 0;
  /// The cost of its messages that we have matched, and not yet told it of.
  std::size_t matched = 0;
  /// Messages that Pollux had no room for.
  std::deque<Queued> backlog;
};

/// An endpoint's partners, and the way to them. A partner's record lasts as long as this.
class Partners {
 public:
  explicit Partners(pollux::Endpoint& endpoint) noexcept : endpoint_{&endpoint} {}

  [[nodiscard]] Partner& at(Address address) {
    if (latest_ == nullptr || latest_->address != address) latest_ = &find_or_add(address);
    return *latest_;
  }
  [[nodiscard]] auto& all() noexcept { return partners_; }

  /// From now on its death will be noticed. Says whether that is news.
  bool meet(Partner& partner) noexcept;
  /// The same for one that may not know of us, and so would not say farewell.
  void introduce(Partner& partner);

  /// With `notified`, its ending comes as an event with that tag. False, with nothing sent, if
  /// there is no room.
  [[nodiscard]] bool try_send(Partner& partner, Head head, Bytes body,
                              OperationId notified = OperationId::none) noexcept;
  /// Keeps a copy for later if need be.
  void send(Partner& partner, Head head, Bytes body = {}, OperationId notified = OperationId::none);
  /// Notes that one of its messages has been matched.
  void credit(Partner& partner, std::size_t cost);

  [[nodiscard]] bool is_backed_up() const noexcept { return !backed_up_.empty(); }
  void send_backlogs();

 private:
  [[nodiscard]] Partner& find_or_add(Address address);
  [[nodiscard]] bool submit(const Partner& partner, Bytes head, Bytes body,
                            OperationId notified) noexcept;

  pollux::Endpoint* endpoint_;
  std::unordered_map<Address, Partner> partners_;
  Partner* latest_ = nullptr;
  std::vector<Partner*> backed_up_;
};

}  // namespace pollux::fabric
