#pragma once

#include <array>
#include <cstddef>
#include <unordered_map>

#include "matching.hpp"
#include "transfers.hpp"

namespace pollux::fabric {

/// Brings receives and messages together. Those with tags and those without never meet.
class Receives {
 public:
  /// What a peek does with the message that it finds.
  enum class Fate : std::uint8_t { stays, claimed, discarded };

  Receives(Partners& partners, Transfers& transfers) noexcept
      : partners_{&partners}, transfers_{&transfers} {}

  /// Gives `receive` the oldest message that waits for it. False if there is none.
  [[nodiscard]] bool match(bool tagged, const Pattern& pattern, const Receive& receive);
  void post(bool tagged, const Pattern& pattern, const Receive& receive) {
    queues_of(tagged).posted.add(pattern, receive);
  }
  /// Reports the tagged message that `match` would take. False if there is none.
  [[nodiscard]] bool peek(const Pattern& pattern, const Report& report, Fate fate);
  /// For the message that a peek with the same context has claimed. False if there is none.
  [[nodiscard]] bool take_claimed(const Receive& receive, bool discard);
  void cancel(void* context);

  void on_message(Partner& from, const Head& head, const Message& message);
  /// Fails those that wait for a partner that has gone, and with `and_any` for anyone. Returns how
  /// many.
  std::size_t fail_all(const Partner& from, bool and_any);

 private:
  struct Queues {
    PostedReceives posted;
    UnexpectedMessages unexpected;
  };

  [[nodiscard]] Queues& queues_of(bool tagged) noexcept { return queues_[tagged ? 1 : 0]; }
  /// For a message that has waited.
  void deliver(const Arrival& arrival, const Receive& receive);
  void discard(const Arrival& arrival);
  /// The bytes of an eager one are in the buffer by now.
  void finish(const Arrival& arrival, const Receive& receive);

  Partners* partners_;
  Transfers* transfers_;
  std::array<Queues, 2> queues_;
  std::unordered_multimap<void*, Arrival> claimed_;
};

}  // namespace pollux::fabric
