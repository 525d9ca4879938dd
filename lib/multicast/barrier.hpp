#pragma once

#include <cstdint>
#include <memory_resource>
#include <optional>
#include <vector>

#include "multicast/context.hpp"
#include "multicast/member.hpp"
#include "multicast/view.hpp"

namespace pollux::multicast {

/// A group's barriers at one engine. Arrivals merge up the owner's tree, and the count of barriers
/// passed comes down it. Each view starts with that count, so a repair loses neither.
class Barrier final : public transport::Task {
 public:
  Barrier(Context& context, const View& view, Members& members) noexcept
      : context_{context}, view_{view}, members_{members}, children_{context.depot.memory()} {}

  /// When a view is installed, and when it starts to run.
  void stop() noexcept { in_step_ = false; }
  void start() noexcept;

  /// False if it breaks the rules.
  [[nodiscard]] bool on_word(const Peer& engine, const Head& head) noexcept;

  bool transmit() noexcept override;
  void expire() noexcept override {}

 private:
  struct Child {
    Peer engine;
    bool arrived = false;
  };

  void pass(std::uint64_t count) noexcept;

  Context& context_;
  const View& view_;
  Members& members_;
  std::optional<Peer> parent_;
  std::pmr::vector<Child> children_;
  std::uint64_t passed_ = 0;
  /// `passed_` is this view's.
  bool in_step_ = false;
  bool reported_ = false;
};

}  // namespace pollux::multicast
