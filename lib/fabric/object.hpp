#pragma once

#include <rdma/fabric.h>
#include <rdma/fi_errno.h>

#include <atomic>
#include <exception>
#include <memory>
#include <new>
#include <utility>

#include <pollux/error.hpp>

#include "complain.hpp"

/// What it takes to give a C++ object to libfabric.
namespace pollux::fabric {

/// Fits any place in a table of operations.
struct Unsupported {
  template <class Result, class... Arguments>
  using Function = Result (*)(Arguments...);

  template <class Result, class... Arguments>
  constexpr operator Function<Result, Arguments...>() const noexcept {
    return [](Arguments... /*unused*/) -> Result { return -FI_ENOSYS; };
  }
};
inline constexpr Unsupported kUnsupported;

/// Runs `call`, and makes an error number of what it throws.
template <class Call>
auto guarded(const Call& call) noexcept -> decltype(call()) {
  try {
    return call();
  } catch (const std::bad_alloc&) {
    return -FI_ENOMEM;
  } catch (const UsageError& error) {
    complain(error.what());
    return -FI_EINVAL;
  } catch (const std::exception& error) {
    complain(error.what());
    return -FI_EIO;
  }
}

/// A base for `Self`, which libfabric knows by its `Handle`, such as `fid_cq`.
template <class Self, class Handle>
class Object : public Handle {
 public:
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;
  Object(Object&&) = delete;
  Object& operator=(Object&&) = delete;

  [[nodiscard]] static Self& of(Handle* handle) noexcept { return *static_cast<Self*>(handle); }
  [[nodiscard]] static Self& of(::fid* handle) noexcept {
    return of(reinterpret_cast<Handle*>(handle));
  }

  /// For each open object that depends on this one.
  std::atomic<unsigned> uses = 0;

 protected:
  Object(std::size_t kind, void* context) noexcept : Handle{} {
    this->fid = {kind, context, &basics};
  }
  ~Object() = default;

  /// `Self` may hide these.
  static int bind_to(::fid* /*other*/, std::uint64_t /*flags*/) { return -FI_ENOSYS; }
  static int command(int /*what*/, void* /*argument*/) { return -FI_ENOSYS; }

 private:
  static int close(::fid* handle) noexcept {
    if (of(handle).uses != 0) return -FI_EBUSY;
    delete &of(handle);
    return 0;
  }

  static inline fi_ops basics{sizeof(fi_ops),
                              close,
                              [](::fid* self, ::fid* other, std::uint64_t flags) {
                                return guarded([&] { return of(self).bind_to(other, flags); });
                              },
                              [](::fid* self, int what, void* argument) {
                                return guarded([&] { return of(self).command(what, argument); });
                              },
                              kUnsupported,
                              kUnsupported,
                              kUnsupported};
};

/// Makes a `Self` for the application, which closes it.
template <class Self, class Handle, class... Arguments>
int open(Handle** handle, Arguments&&... arguments) noexcept {
  return guarded([&] {
    *handle = std::make_unique<Self>(std::forward<Arguments>(arguments)...).release();
    return 0;
  });
}

/// Keeps another object from being closed.
template <class Used>
class Use {
 public:
  explicit Use(Used& used) noexcept : used_{&used} { ++used.uses; }
  Use(const Use&) = delete;
  Use& operator=(const Use&) = delete;
  Use(Use&&) = delete;
  Use& operator=(Use&&) = delete;
  ~Use() { --used_->uses; }

  Used* operator->() const noexcept { return used_; }
  Used& operator*() const noexcept { return *used_; }

 private:
  Used* used_;
};

}  // namespace pollux::fabric
