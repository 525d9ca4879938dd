#pragma once

#include <rdma/fi_endpoint.h>
#include <rdma/fi_tagged.h>

#include <optional>

#include "address_vector.hpp"
#include "completion_queue.hpp"
#include "messenger.hpp"

namespace pollux::fabric {

/// A send or a receive, as the widest of libfabric's calls gives it.
struct Call {
  const void* buffer = nullptr;
  std::size_t size = 0;
  fi_addr_t peer = FI_ADDR_UNSPEC;
  void* context = nullptr;
  /// With `FI_MSG` or `FI_TAGGED`.
  std::uint64_t flags = 0;
  std::uint64_t tag = 0;
  std::uint64_t ignored = 0;
  std::uint64_t data = 0;
};

/// A reliable datagram endpoint. It checks calls and puts them in the messenger's terms.
class Endpoint final : public Object<Endpoint, fid_ep> {
 public:
  /// Throws `Error`.
  Endpoint(Domain& domain, const fi_info& info, void* context);
  ~Endpoint();

  [[nodiscard]] Messenger& messenger() noexcept { return messenger_; }
  /// For the calls that take none.
  [[nodiscard]] std::uint64_t send_flags() const noexcept { return sending_.flags; }
  [[nodiscard]] std::uint64_t receive_flags() const noexcept { return receiving_.flags; }

  /// A `silent` send has no completion, whatever the queue.
  ssize_t send(const Call& call, bool silent = false) noexcept;
  ssize_t receive(const Call& call) noexcept;
  ssize_t cancel(void* context) noexcept;

  void on_inserted(Address address);

 private:
  friend Object;

  struct Side {
    std::uint64_t flags = 0;
    std::optional<Use<CompletionQueue>> queue;
    bool selective = false;
  };

  int bind_to(::fid* other, std::uint64_t flags);
  int command(int what, void* argument);
  int bind_queue(CompletionQueue& queue, std::uint64_t flags);
  int enable() noexcept;
  [[nodiscard]] static Report report_for(const Call& call, const Side& side,
                                         std::uint64_t direction) noexcept;
  ssize_t start_receive(const Call& call);

  Use<Domain> domain_;
  std::uint64_t capabilities_;
  Side sending_;
  Side receiving_;
  std::optional<Use<AddressVector>> addresses_;
  bool enabled_ = false;
  /// A receive from anyone has been posted, so any death matters.
  bool watches_all_ = false;
  Messenger messenger_;
};

}  // namespace pollux::fabric
