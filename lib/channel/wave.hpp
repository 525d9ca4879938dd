#pragma once

#include <atomic>
#include <cstdint>

namespace pollux::channel {

/// The reports of one inline turn, while the application reads them. Its answers then share bursts,
/// and leave at the latest when it comes to the last report.
///
/// Threads may race on it. That only makes a wave end early, or with the next turn.
class Wave {
 public:
  /// Only an application that read all of the last wave is trusted to come to the end of this one.
  [[nodiscard]] bool gathers() const noexcept {
    return unread() != 0 && state_.load(std::memory_order_relaxed) == State::gathering;
  }
  /// Whether it has been read, and no turn has run since. More frames are then likely to wait.
  [[nodiscard]] bool has_passed() const noexcept {
    return state_.load(std::memory_order_relaxed) == State::passed;
  }

  void on_turn(std::uint32_t reports) noexcept {
    if (reports < kFewest && unread() == 0 && !has_passed()) [[likely]]
      return;
    if (unread() != 0) {
      state_.store(State::doubted, std::memory_order_relaxed);
    } else if (has_passed()) {
      state_.store(State::gathering, std::memory_order_relaxed);
    }
    unread_.store(reports < kFewest ? 0 : reports, std::memory_order_relaxed);
  }

  /// Says whether that was the last.
  [[nodiscard]] bool on_read() noexcept {
    const std::uint32_t before = unread();
    if (before == 0) [[likely]]
      return false;
    unread_.store(before - 1, std::memory_order_relaxed);
    if (before == 1) state_.store(State::passed, std::memory_order_relaxed);
    return before == 1;
  }

 private:
  enum class State : std::uint8_t { doubted, passed, gathering };

  static constexpr std::uint32_t kFewest = 3;

  [[nodiscard]] std::uint32_t unread() const noexcept {
    return unread_.load(std::memory_order_relaxed);
  }

  std::atomic<std::uint32_t> unread_ = 0;
  std::atomic<State> state_ = State::doubted;
};

}  // namespace pollux::channel
