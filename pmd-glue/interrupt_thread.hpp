#pragma once

namespace pollux::pmd {

/// Halts the EAL's interrupt thread for good. Call it before `rte_eal_cleanup`, which unmaps memory
/// that the thread reads, as of memif's listener, without stopping it first.
void park_interrupt_thread() noexcept;

}  // namespace pollux::pmd
