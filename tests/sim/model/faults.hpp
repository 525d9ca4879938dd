#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>

#include "tests/sim/model/frame.hpp"
#include "tests/sim/model/hooks.hpp"
#include "tests/sim/model/random.hpp"
#include "tests/sim/model/scheduler.hpp"

namespace pollux::sim {

/// The fraction of frames that meets each fate.
struct FaultRates {
  double drop = 0;
  double duplicate = 0;
  /// Held back for a random time up to `reorder_delay`.
  double reorder = 0;
  /// One bit is flipped, among those that the IP and UDP checksums cover.
  double corrupt = 0;
  Duration reorder_delay = std::chrono::microseconds{20};
};

struct FaultStatistics {
  std::uint64_t dropped = 0;
  std::uint64_t duplicated = 0;
  std::uint64_t reordered = 0;
  std::uint64_t corrupted = 0;
};

class Filter;

/// The harm done to frames as they enter the switch: first by filters, then in bursts, then at
/// random.
class Faults : Pinned {
 public:
  Faults(Scheduler& scheduler, Seed seed, std::function<void(Frame)> forward);

  void set_rates(const FaultRates& rates) noexcept { rates_ = rates; }
  void drop_next(std::uint64_t frames) noexcept { frames_to_drop_ = frames; }
  void drop_all_for(Duration time) noexcept { dropping_until_ = scheduler_.now() + time; }

  [[nodiscard]] const FaultStatistics& statistics() const noexcept { return statistics_; }

  void apply(Frame frame);

 private:
  friend class Filter;

  bool drops(Frame& frame);
  void corrupt(Frame& frame);
  void pass_on(Frame frame);
  void release_first();

  Scheduler& scheduler_;
  Random random_;
  std::function<void(Frame)> forward_;
  Hooks<Filter> filters_;
  FaultRates rates_;
  std::uint64_t frames_to_drop_ = 0;
  Instant dropping_until_;
  std::pmr::multimap<Instant, Frame> delayed_;
  Alarm release_;
  FaultStatistics statistics_;
};

enum class Verdict : std::uint8_t { pass, drop };

/// While it lives, sees each frame that hosts send and that no older filter has dropped. It may
/// change the frame. To hold or replay one, keep a copy for `Network::inject`.
class Filter : Pinned {
 public:
  Filter(Faults& faults, std::function<Verdict(Frame&)> judge);
  ~Filter() { faults_.filters_.remove(*this); }

 private:
  friend class Faults;

  Faults& faults_;
  std::function<Verdict(Frame&)> judge_;
};

}  // namespace pollux::sim
