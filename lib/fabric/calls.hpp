#pragma once

#include <rdma/fi_endpoint.h>
#include <rdma/fi_tagged.h>

namespace pollux::fabric {

/// libfabric's eighteen ways to send and to receive, each as a `Call` to an `Endpoint`.
extern fi_ops_msg message_calls;
extern fi_ops_tagged tagged_calls;

}  // namespace pollux::fabric
