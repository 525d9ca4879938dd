#pragma once

#include "object.hpp"

namespace pollux::fabric {

/// It has no state: it only opens domains and event queues.
class Fabric final : public Object<Fabric, fid_fabric> {
 public:
  explicit Fabric(void* context) noexcept;
};

}  // namespace pollux::fabric
