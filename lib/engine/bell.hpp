#pragma once

#include <cstdint>

#include "base/descriptor.hpp"
#include "base/intrusive.hpp"
#include "channel/channel.hpp"
#include "transport/scheduler.hpp"

namespace pollux::engine {

/// Wakes an endpoint's application: if it sleeps, or if it leaves a report unread for its
/// `watchdog` time. It costs nothing until the application has asked for its descriptor.
class Bell final : transport::Task {
  ListHook touched_;

 public:
  /// Those to `check` at the end of the turn.
  using Touched = List<Bell, &Bell::touched_>;

  Bell(channel::Channel& channel, channel::ReportWriter& reports, transport::Scheduler& scheduler,
       Touched& touched) noexcept
      : channel_{channel}, reports_{reports}, scheduler_{scheduler}, all_touched_{touched} {}

  /// Returns the application's end. Throws `Error`.
  [[nodiscard]] Descriptor wire();

  /// There is a new report, or new room for sends.
  void touch() noexcept {
    if (socket_ && !touched_.is_linked()) [[unlikely]]
      all_touched_.push_back(*this);
  }
  static void check_all(Touched& touched) noexcept {
    if (!touched.empty()) [[unlikely]]
      check_each(touched);
  }

 private:
  static void check_each(Touched& touched) noexcept;
  void check() noexcept;
  void ring() noexcept;
  [[nodiscard]] bool has_unread() noexcept { return reports_.refresh() != reports_.head(); }

  bool transmit() noexcept override { return false; }
  void expire() noexcept override;

  Descriptor socket_;
  channel::Channel& channel_;
  channel::ReportWriter& reports_;
  transport::Scheduler& scheduler_;
  Touched& all_touched_;
  bool timing_ = false;
  /// The application's count of polls when the timing began.
  std::uint32_t polls_ = 0;
};

}  // namespace pollux::engine
