#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <stop_token>
#include <thread>

#include "base/pinned.hpp"
#include "pmd-glue/quirks.hpp"
#include "pmd-glue/threads.hpp"

namespace pollux::pmd {

/// Any thread may ask.
[[nodiscard]] bool link_is_up(std::uint16_t port) noexcept;

/// Follows a started port's link on a thread of its own, and logs each change.
class LinkWatcher : Pinned {
 public:
  /// It looks when the driver raises an event and, if it `polls`, a few times a second.
  /// A change of `way_out`, which may be null, counts as coming up.
  LinkWatcher(std::uint16_t port, bool polls, Quirks::WayOut way_out, const Cpus& cpus);
  ~LinkWatcher();

  /// Starts at 1.
  [[nodiscard]] const std::atomic<std::uint32_t>& times_up() const noexcept { return times_up_; }
  [[nodiscard]] bool polls() const noexcept { return polls_; }

  /// For the driver's callback, on any thread.
  void note_event();

 private:
  struct State {
    bool operator==(const State&) const = default;

    bool up;
    int way_out;
  };

  [[nodiscard]] State look() const noexcept;
  void run(const std::stop_token& stop, State last);

  std::uint16_t port_;
  bool polls_;
  Quirks::WayOut way_out_;
  std::atomic<std::uint32_t> times_up_{1};
  std::mutex mutex_;
  std::condition_variable_any changed_;
  bool has_event_ = false;
  std::jthread thread_;
};

}  // namespace pollux::pmd
