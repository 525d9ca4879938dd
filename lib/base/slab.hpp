#pragma once

#include <sanitizer/asan_interface.h>

#include <cstddef>
#include <new>
#include <utility>

#include "base/mapping.hpp"

namespace pollux {

/// Equal slots for one thread, without the heap. The last freed is the next taken, so the slots in
/// use stay few and warm.
class RawSlab : Pinned {
 public:
  RawSlab(std::size_t slot_size, std::size_t capacity)
      : slot_size_{round_up(slot_size, alignof(void*))},
        capacity_{capacity},
        memory_{slot_size_ * capacity} {}
  ~RawSlab() { ASAN_UNPOISON_MEMORY_REGION(memory_.data(), touched_ * slot_size_); }

  [[nodiscard]] bool full() const noexcept { return in_use_ == capacity_; }
  [[nodiscard]] std::size_t in_use() const noexcept { return in_use_; }
  [[nodiscard]] std::size_t slot_size() const noexcept { return slot_size_; }

  /// Null when full.
  [[nodiscard]] std::byte* take() noexcept {
    if (free_ == nullptr) [[unlikely]] {
      if (full()) return nullptr;
      ++in_use_;
      return memory_.data() + touched_++ * slot_size_;
    }
    ++in_use_;
    ASAN_UNPOISON_MEMORY_REGION(free_, slot_size_);
    return reinterpret_cast<std::byte*>(std::exchange(free_, free_->next));
  }

  void give(void* slot) noexcept {
    --in_use_;
    free_ = new (slot) Free{free_};
    ASAN_POISON_MEMORY_REGION(slot, slot_size_);
  }

  /// If no slot is in use, gives what a busy moment has touched back to the kernel.
  void trim() noexcept {
    const std::size_t touched = touched_ * slot_size_;
    if (in_use_ != 0 || touched <= kKept) return;
    ASAN_UNPOISON_MEMORY_REGION(memory_.data(), touched);
    Mapping::discard({memory_.data() + kKept, touched - kKept});
    free_ = nullptr;
    touched_ = 0;
  }

 private:
  /// So that the first messages after a silence meet no page fault.
  static constexpr std::size_t kKept = std::size_t{256} << 10U;

  struct Free {
    Free* next;
  };

  Free* free_ = nullptr;
  std::size_t in_use_ = 0;
  std::size_t touched_ = 0;
  std::size_t slot_size_;
  std::size_t capacity_;
  Mapping memory_;
};

/// A slab of objects. Their owner destroys them before it.
template <class T>
class Slab {
 public:
  explicit Slab(std::size_t capacity) : slots_{sizeof(T), capacity} {}

  [[nodiscard]] bool full() const noexcept { return slots_.full(); }
  [[nodiscard]] std::size_t in_use() const noexcept { return slots_.in_use(); }

  /// Null when full.
  template <class... Arguments>
  [[nodiscard]] T* create(Arguments&&... arguments) noexcept {
    std::byte* const slot = slots_.take();
    if (slot == nullptr) return nullptr;
    // `T()` would zero the whole object first.
    if constexpr (sizeof...(Arguments) == 0)
      return new (slot) T;
    else
      return new (slot) T(std::forward<Arguments>(arguments)...);
  }

  void destroy(T* object) noexcept {
    object->~T();
    slots_.give(object);
  }

  void trim() noexcept { slots_.trim(); }

 private:
  RawSlab slots_;
};

}  // namespace pollux
