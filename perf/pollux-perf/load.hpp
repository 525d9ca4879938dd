#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "lane.hpp"
#include "perf/timing/histogram.hpp"
#include "plan.hpp"
#include "server.hpp"

namespace pollux::perf {

using Lanes = std::span<const std::unique_ptr<Lane>>;

/// A client's measuring loop. Its cost is part of every figure, so it reads no clock but for a
/// sample, and leaves all else to its caller, between slices.
class Load {
 public:
  /// `local_server`, if any, shares this thread and gets a turn in each of the loop's.
  [[nodiscard]] static std::unique_ptr<Load> make(const Plan& plan, Lanes lanes,
                                                  Server* local_server, std::uint64_t count);

  /// One message of a multicast at a time, each timed from its send to its completion.
  [[nodiscard]] static std::unique_ptr<Load> make_timed(Lanes lanes, Server* local_server,
                                                        std::uint64_t count);

  Load(Lanes lanes, Server* local_server, std::uint64_t count) noexcept
      : lanes_{lanes}, local_server_{local_server}, unsent_{count} {}
  Load(const Load&) = delete;
  Load& operator=(const Load&) = delete;
  Load(Load&&) = delete;
  Load& operator=(Load&&) = delete;
  virtual ~Load() = default;

  /// Throws `Error` if the server has gone.
  virtual void run(unsigned turns) = 0;

  /// Gives up the exchanges that were already in flight at the last call.
  virtual void retire_overdue() noexcept {}

  void stop_sending() noexcept { unsent_ = 0; }
  [[nodiscard]] bool sending() const noexcept { return unsent_ != 0; }
  [[nodiscard]] const Histogram& round_trips() const noexcept { return round_trips_; }

 protected:
  [[nodiscard]] Lanes lanes() const noexcept { return lanes_; }
  [[nodiscard]] std::uint64_t unsent() const noexcept { return unsent_; }
  void count_sent(std::size_t count) noexcept { unsent_ -= count; }
  void add_sample(Ticks round_trip) noexcept { round_trips_.add(round_trip); }

  void serve_locally() {
    if (local_server_ != nullptr) local_server_->serve(1);
  }

 private:
  Lanes lanes_;
  Server* local_server_;
  std::uint64_t unsent_;
  Histogram round_trips_;
};

}  // namespace pollux::perf
