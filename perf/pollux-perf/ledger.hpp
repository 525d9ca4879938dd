#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include <pollux/message.hpp>

#include "pattern.hpp"
#include "plan.hpp"
#include "result.hpp"

namespace pollux::perf {

/// A receiver's account of one lane's messages, which are numbered from 0.
///
/// It always checks sizes and numbers, and under `Plan::verify` every byte. Messages too short for
/// a whole label are counted by their first byte, and each break in that sequence is `reordered`.
class Ledger {
 public:
  Ledger(const Plan& plan, std::size_t lane);

  /// Copies nothing, however the message was received.
  void record(const Message& message) {
    message.for_each_piece([&](Bytes piece) { record_piece(piece, message.size()); });
  }
  void record(Bytes message) { record_piece(message, message.size()); }

  /// The next piece of a message of `size` bytes. Its first holds the whole label.
  void record_piece(Bytes piece, std::size_t size) {
    if (size == quick_size_ && piece.size() == size &&
        read_label(piece) == static_cast<Label>(next_)) [[likely]] {
      ++next_;
    } else {
      record_slowly(piece, size);
    }
  }

  /// Whether messages can be told apart. If not, their numbers are their order of arrival.
  [[nodiscard]] bool numbered() const noexcept { return size_ >= sizeof(Label); }
  /// One more than the highest number seen.
  [[nodiscard]] std::uint64_t next() const noexcept { return next_; }
  /// `next()`, less the numbers below it that have yet to come.
  [[nodiscard]] std::uint64_t distinct() const noexcept { return next_ - skipped_; }
  [[nodiscard]] bool has(std::uint64_t number) const noexcept {
    return number < next_ && (gaps_.empty() || gap_around(number) == gaps_.end());
  }

  /// The account since the last `settle`, if the lane has now sent `sent` messages in all.
  [[nodiscard]] Tally tally(std::uint64_t sent) const noexcept;
  /// Starts a new account, which ignores stragglers from this one.
  Tally settle(std::uint64_t sent) noexcept;

 private:
  /// Each gap's end, and its first number.
  using Gaps = std::map<std::uint64_t, std::uint64_t>;

  void record_slowly(Bytes piece, std::size_t size);
  void record_numbered(Label label);
  void record_short(Label label) noexcept;
  void add_gap(std::uint64_t first, std::uint64_t end);
  [[nodiscard]] Gaps::const_iterator gap_around(std::uint64_t number) const noexcept;

  /// The size of a message that needs no more than its label checked; no size if all do.
  std::size_t quick_size_;
  std::uint64_t next_ = 0;
  std::uint64_t skipped_ = 0;
  std::uint64_t first_ = 0;
  std::size_t size_;
  std::size_t lane_;
  bool verify_;
  Gaps gaps_;
  Tally faults_;

  /// The message whose pieces are coming.
  struct Arrival {
    std::size_t offset = 0;
    Label label = 0;
    bool intact = false;
  } arrival_;

  std::vector<std::uint64_t> arrivals_by_label_;
  std::size_t next_short_label_ = 0;
};

}  // namespace pollux::perf
