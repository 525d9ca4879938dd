#pragma once

#include <net/if.h>

#include <cstddef>
#include <string>

#include "base/descriptor.hpp"
#include "pmd-glue/devargs.hpp"

namespace pollux::pmd {

/// The kernel's interface that a device's `iface=` names.
class Netdev {
 public:
  /// Throws `Error` if there is none. `devargs` must outlive it.
  explicit Netdev(const Devargs& devargs);

  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  /// Throws `Error` unless it is up, and takes frames of `max_frame` bytes.
  void check_carries(std::size_t max_frame) const;
  /// 1 if its driver does not say.
  [[nodiscard]] std::size_t receive_queues() const noexcept;

 private:
  [[nodiscard]] bool ask(unsigned long question, ifreq& request) const noexcept;

  const Devargs& devargs_;
  std::string name_;
  Descriptor socket_;
};

}  // namespace pollux::pmd
