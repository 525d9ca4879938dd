#pragma once

#include <cstddef>
#include <cstdint>

#include "base/time.hpp"
#include "bulk/transfer.hpp"
#include "transport/scheduler.hpp"

namespace pollux::bulk {

/// Decides which large transfers into one port may run: the shortest remaining first, with a share
/// for the oldest.
///
/// One sender may be too slow or too far to fill the port, so the others get what it takes to do
/// that.
class Grants : Pinned {
 public:
  /// Smaller ones are about over before a grant could reach their sender.
  static constexpr std::size_t kSmallestScheduled = std::size_t{256} << 10U;

  /// `bits_per_second` is the port's, or 0 if only its best pace so far can tell.
  Grants(transport::Scheduler& scheduler, std::uint64_t bits_per_second) noexcept
      : scheduler_{scheduler}, line_rate_{static_cast<double>(bits_per_second) / 8e9} {}

  void add(Transfer& transfer) noexcept;
  void remove(Transfer& transfer) noexcept;

  /// As `Mailbox::grant`.
  [[nodiscard]] std::uint32_t grant(Transfer& transfer, transport::Task& receiver) noexcept;

 private:
  /// Grants the others more or less, by how full the port has been.
  void adapt() noexcept;
  void assign() noexcept;
  [[nodiscard]] std::uint64_t bytes_arrived() const noexcept;

  transport::Scheduler& scheduler_;
  /// Bytes a nanosecond.
  double line_rate_;
  double best_rate_ = 0;
  /// By what remained of each when it came. Those that run only move further ahead.
  List<Transfer, &Transfer::ranked> ranked_;
  std::size_t count_ = 0;
  /// Frames that the second shortest may have on their way. Later ones get a part of it.
  std::size_t spare_ = 0;
  std::uint64_t serial_ = 0;
  /// What had arrived of the transfers that have gone.
  std::uint64_t bytes_done_ = 0;
  std::uint64_t period_bytes_ = 0;
  Instant period_start_;
};

}  // namespace pollux::bulk
