#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "base/slab.hpp"
#include "transport/sequence.hpp"

namespace pollux::transport {

/// Which of a flow's frames have arrived. It takes a bitmap only while there is a hole.
class DuplicateFilter : Pinned {
 public:
  /// Bit `seq % kBits`. Twice the window, so that whole bytes around it can be read as they are.
  struct Bitmap {
    static constexpr std::uint32_t kBits = 2 * kMaxWindow;
    std::array<std::uint8_t, kBits / 8> bytes{};
  };

  DuplicateFilter(Slab<Bitmap>& store, Seq first) noexcept
      : store_{store}, missing_{first}, end_{first} {}
  ~DuplicateFilter() {
    if (bitmap_ != nullptr) store_.destroy(bitmap_);
  }

  /// The first that has not arrived.
  [[nodiscard]] Seq missing() const noexcept { return missing_; }
  /// One past the last that has.
  [[nodiscard]] Seq end() const noexcept { return end_; }
  [[nodiscard]] bool has_hole() const noexcept { return bitmap_ != nullptr; }

  /// For a frame less than `kMaxWindow` past `missing()`.
  [[nodiscard]] bool has(Seq seq) const noexcept {
    return seq < missing_ || (bitmap_ != nullptr && (byte_of(seq) & bit_of(seq)) != 0);
  }

  /// For a frame that it does not have. There must be a bitmap for each filter.
  void add(Seq seq) noexcept {
    if (seq == missing_ && bitmap_ == nullptr) [[likely]] {
      add_next();
    } else {
      add_near_hole(seq);
    }
  }

  /// For `missing()`, while there is no hole.
  void add_next() noexcept { end_ = ++missing_; }

  /// Writes a bit for each frame from `base`, which is a multiple of 8.
  void report(Seq base, std::span<std::byte> bitmap) const noexcept;

 private:
  [[nodiscard]] std::uint8_t& byte_of(Seq seq) const noexcept {
    return bitmap_->bytes[seq.value() % Bitmap::kBits / 8];
  }
  [[nodiscard]] static std::uint8_t bit_of(Seq seq) noexcept {
    return static_cast<std::uint8_t>(1U << seq.value() % 8);
  }
  void add_near_hole(Seq seq) noexcept;

  Slab<Bitmap>& store_;
  Bitmap* bitmap_ = nullptr;
  Seq missing_;
  Seq end_;
};

}  // namespace pollux::transport
