#pragma once

#include <rdma/fi_domain.h>

#include <mutex>

#include "fabric.hpp"
#include "provider.hpp"

namespace pollux::fabric {

/// A queue can block its reader, and has no wait object to give to the application.
[[nodiscard]] inline bool can_wait_with(fi_wait_obj kind) noexcept {
  return kind == FI_WAIT_NONE || kind == FI_WAIT_UNSPEC || kind == FI_WAIT_YIELD;
}

/// A Pollux node, and the one lock for all that is opened on it.
class Domain final : public Object<Domain, fid_domain> {
 public:
  /// Throws `Error`.
  Domain(Fabric& fabric, const fi_info& info, void* context);

  [[nodiscard]] Home& home() noexcept { return home_; }
  [[nodiscard]] std::uint32_t api_version() const noexcept { return fabric_->api_version; }

  /// Holds nothing if the application has promised to keep its threads apart.
  [[nodiscard]] std::unique_lock<std::mutex> lock() {
    return locks_ ? std::unique_lock{mutex_} : std::unique_lock<std::mutex>{};
  }
  template <class Call>
  auto locked(const Call& call) noexcept {
    return guarded([&] {
      const auto held = lock();
      return call();
    });
  }

 private:
  Use<Fabric> fabric_;
  Home home_ = Home::start();
  bool locks_;
  std::mutex mutex_;
};

}  // namespace pollux::fabric
