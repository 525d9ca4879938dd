#pragma once

#include "pmd-glue/devargs.hpp"
#include "pmd-glue/quirks.hpp"

// The two ends of a vhost-user socket. Each `prepare` throws `UsageError`, and the others `Error`.
namespace pollux::pmd {

[[nodiscard]] Quirks prepare_virtio_user(Devargs& devargs);
/// Checks that the other end is there, unless this one is to wait for it.
void check_virtio_user_path(const Devargs& devargs);

[[nodiscard]] Quirks prepare_vhost(const Devargs& devargs);
/// Removes a socket that a dead process has left where this one is to listen.
void clear_vhost_path(const Devargs& devargs);

}  // namespace pollux::pmd
