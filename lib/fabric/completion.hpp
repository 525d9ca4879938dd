#pragma once

#include <rdma/fi_eq.h>
#include <boost/circular_buffer.hpp>

#include <cstddef>
#include <cstdint>

#include <pollux/pollux.hpp>

namespace pollux::fabric {

class AddressVector;

/// How an operation ended.
struct Completion {
  fi_cq_tagged_entry entry{};
  /// Of a received message, and where to look up its number if the endpoint wants that.
  Address source;
  const AddressVector* sources = nullptr;
  /// The answer when there is nowhere to look.
  fi_addr_t source_number = FI_ADDR_NOTAVAIL;
  /// 0, or an `FI_E` number.
  int error = 0;
  Cause cause = Cause::none;
  /// Bytes that did not fit.
  std::size_t overflow = 0;
};

/// It grows as needed: each entry stands for an operation that the application has made.
using Completions = boost::circular_buffer<Completion>;

/// Where an operation's ending goes.
struct Report {
  void deliver(Completion completion) const {
    // Open MPI gives some sends no context, and crashes on an error without one.
    if (!wanted && (completion.error == 0 || (context == nullptr && (flags & FI_RECV) == 0)))
      return;
    completion.entry.op_context = context;
    completion.entry.flags |= flags;
    completion.sources = sources;
    if (queue->full()) queue->set_capacity(2 * queue->size() + 1);
    queue->push_back(completion);
  }
  void fail(int error, Cause cause = Cause::none) const {
    deliver({.error = error, .cause = cause});
  }

  Completions* queue = nullptr;
  void* context = nullptr;
  const AddressVector* sources = nullptr;
  /// The kind of operation, as an entry's flags tell it.
  std::uint64_t flags = 0;
  /// Of success too.
  bool wanted = false;
};

}  // namespace pollux::fabric
