#pragma once

#include "pmd-glue/eal.hpp"

namespace pollux::test {

/// The process's one EAL, started at the first call. It needs no root and touches no device.
pmd::Eal& start_eal();

}  // namespace pollux::test
