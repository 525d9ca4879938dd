#include "info.hpp"

#include <rdma/fi_errno.h>

#include <algorithm>
#include <string_view>

#include "names.hpp"
#include "wire.hpp"

namespace pollux::fabric {
namespace {

constexpr std::uint64_t kKinds = FI_MSG | FI_TAGGED;
constexpr std::uint64_t kDirections = FI_SEND | FI_RECV;
constexpr std::uint64_t kReach = FI_LOCAL_COMM | FI_REMOTE_COMM;
constexpr std::uint64_t kReceiveOnly = FI_RECV | FI_DIRECTED_RECV | FI_SOURCE;
constexpr std::uint64_t kCapabilities = kKinds | kDirections | kReach | kReceiveOnly;
constexpr std::uint64_t kSendFlags =
    FI_COMPLETION | FI_INJECT | FI_INJECT_COMPLETE | FI_TRANSMIT_COMPLETE | FI_DELIVERY_COMPLETE;

/// Queues grow, so this is what applications size their own by.
constexpr std::size_t kUsualDepth = 16384;
constexpr std::size_t kMostDepth = kMostUnmatched / kMessageCost;
/// Each takes a UDP port.
constexpr std::size_t kMostEndpoints = 32768;

bool is_within(std::uint64_t bits, std::uint64_t allowed) noexcept {
  return (bits & ~allowed) == 0;
}
bool is_ours(const char* name) noexcept {
  return name == nullptr || std::string_view{name} == kName;
}

bool suits(const fi_tx_attr& wanted) noexcept {
  return is_within(wanted.caps, kCapabilities) && is_within(wanted.op_flags, kSendFlags) &&
         is_within(wanted.msg_order, FI_ORDER_SAS) && wanted.comp_order == FI_ORDER_NONE &&
         wanted.inject_size <= kLargestInjected && wanted.size <= kMostDepth &&
         wanted.iov_limit <= 1 && wanted.rma_iov_limit == 0;
}

bool suits(const fi_rx_attr& wanted) noexcept {
  return is_within(wanted.caps, kCapabilities) && is_within(wanted.op_flags, FI_COMPLETION) &&
         is_within(wanted.msg_order, FI_ORDER_SAS) && wanted.comp_order == FI_ORDER_NONE &&
         wanted.size <= kMostDepth && wanted.iov_limit <= 1;
}

bool suits(const fi_ep_attr& wanted) noexcept {
  return (wanted.type == FI_EP_UNSPEC || wanted.type == FI_EP_RDM) &&
         wanted.protocol == FI_PROTO_UNSPEC && wanted.protocol_version <= kProtocolVersion &&
         wanted.max_msg_size <= kLargestMessage &&
         (wanted.max_order_raw_size | wanted.max_order_war_size | wanted.max_order_waw_size) == 0 &&
         wanted.tx_ctx_cnt <= 1 && wanted.rx_ctx_cnt <= 1 && wanted.auth_key_size == 0;
}

bool suits(const fi_domain_attr& wanted) noexcept {
  return is_ours(wanted.name) && wanted.data_progress != FI_PROGRESS_AUTO &&
         wanted.cq_data_size <= sizeof(Head::data) && wanted.ep_cnt <= kMostEndpoints &&
         wanted.max_ep_tx_ctx <= 1 && wanted.max_ep_rx_ctx <= 1 &&
         (wanted.max_ep_stx_ctx | wanted.max_ep_srx_ctx | wanted.cntr_cnt | wanted.auth_key_size) ==
             0 &&
         is_within(wanted.caps, kReach);
}

bool suits(const fi_fabric_attr& wanted) noexcept { return is_ours(wanted.name); }

bool suits(const fi_info& hints) noexcept {
  const auto all_suit = [](const auto*... parts) {
    return ((parts == nullptr || suits(*parts)) && ...);
  };
  const std::uint32_t format = hints.addr_format;
  return is_within(hints.caps, kCapabilities) &&
         (format == FI_FORMAT_UNSPEC || format == FI_SOCKADDR || format == FI_SOCKADDR_IN) &&
         all_suit(hints.tx_attr, hints.rx_attr, hints.ep_attr, hints.domain_attr,
                  hints.fabric_attr);
}

/// Those that change what calls mean are given only if they are asked for.
std::uint64_t capabilities_for(std::uint64_t asked) noexcept {
  if (asked == 0) return kCapabilities;
  const auto or_all = [asked](std::uint64_t group) { return (asked & group) != 0 ? 0 : group; };
  return asked | or_all(kKinds) | or_all(kDirections) | kReach;
}

template <class Attributes>
Attributes or_empty(const Attributes* given) noexcept {
  return given != nullptr ? *given : Attributes{};
}

/// A field that the hints leave at zero takes its usual value.
template <class Value>
Value or_usual(Value asked, Value usual) noexcept {
  return asked != Value{} ? asked : usual;
}

/// `fi_dupinfo` makes the copy, since `fi_freeinfo` frees it.
fi_info* describe(const fi_info& hints, std::uint32_t version, std::optional<Address> source,
                  std::optional<Address> destination) noexcept {
  const std::uint64_t capabilities = capabilities_for(hints.caps);
  const fi_domain_attr asked = or_empty(hints.domain_attr);
  fi_tx_attr sending{.caps = capabilities & ~(kReceiveOnly | kReach),
                     .op_flags = or_empty(hints.tx_attr).op_flags,
                     .msg_order = FI_ORDER_SAS,
                     .inject_size = kLargestInjected,
                     .size = std::max(or_empty(hints.tx_attr).size, kUsualDepth),
                     .iov_limit = 1};
  fi_rx_attr receiving{.caps = capabilities & ~(FI_SEND | kReach),
                       .op_flags = or_empty(hints.rx_attr).op_flags,
                       .msg_order = FI_ORDER_SAS,
                       .size = std::max(or_empty(hints.rx_attr).size, kUsualDepth),
                       .iov_limit = 1};
  // Alternating bits are libfabric's way to say that any mask will do.
  fi_ep_attr endpoint{.type = FI_EP_RDM,
                      .protocol_version = kProtocolVersion,
                      .max_msg_size = kLargestMessage,
                      .mem_tag_format = or_usual<std::uint64_t>(
                          or_empty(hints.ep_attr).mem_tag_format, 0xaaaaaaaaaaaaaaaa),
                      .tx_ctx_cnt = 1,
                      .rx_ctx_cnt = 1};
  // Before 1.5 there were only two modes, and no way to ask for neither.
  const bool is_old = FI_VERSION_LT(version, FI_VERSION(1, 5)) || asked.mr_mode == FI_MR_BASIC ||
                      asked.mr_mode == FI_MR_SCALABLE;
  fi_domain_attr domain{.name = const_cast<char*>(kName),
                        .threading = or_usual(asked.threading, FI_THREAD_SAFE),
                        .control_progress = or_usual(asked.control_progress, FI_PROGRESS_AUTO),
                        .data_progress = FI_PROGRESS_MANUAL,
                        .resource_mgmt = FI_RM_ENABLED,
                        .av_type = asked.av_type,
                        .mr_mode = is_old ? or_usual<int>(asked.mr_mode, FI_MR_SCALABLE) : 0,
                        .cq_data_size = sizeof(Head::data),
                        .cq_cnt = 2 * kMostEndpoints,
                        .ep_cnt = kMostEndpoints,
                        .tx_ctx_cnt = kMostEndpoints,
                        .rx_ctx_cnt = kMostEndpoints,
                        .max_ep_tx_ctx = 1,
                        .max_ep_rx_ctx = 1,
                        .mr_iov_limit = 1,
                        .caps = kReach};
  fi_fabric_attr fabric{.name = const_cast<char*>(kName)};
  // Zeros leave the choice to the engine.
  sockaddr_in own = name_of(source.value_or(Address{}));
  sockaddr_in other = name_of(destination.value_or(Address{}));
  const fi_info info{.caps = capabilities,
                     .addr_format = FI_SOCKADDR_IN,
                     .src_addrlen = sizeof own,
                     .dest_addrlen = destination ? sizeof other : 0,
                     .src_addr = &own,
                     .dest_addr = destination ? &other : nullptr,
                     .tx_attr = &sending,
                     .rx_attr = &receiving,
                     .ep_attr = &endpoint,
                     .domain_attr = &domain,
                     .fabric_attr = &fabric};
  return fi_dupinfo(&info);
}

}  // namespace

int get_info(std::uint32_t version, const char* node, const char* service, std::uint64_t flags,
             const fi_info* hints, fi_info** info) noexcept {
  const fi_info asked = or_empty(hints);
  if (!suits(asked)) return -FI_ENODATA;
  bool sound = true;
  const auto read = [&sound](const void* name, std::size_t size) {
    const auto address =
        name != nullptr && size >= sizeof(sockaddr_in) ? address_in(name) : std::nullopt;
    sound &= name == nullptr || address.has_value();
    return address;
  };
  std::optional<Address> source = read(asked.src_addr, asked.src_addrlen);
  std::optional<Address> destination = read(asked.dest_addr, asked.dest_addrlen);
  if (node != nullptr || service != nullptr) {
    std::optional<Address>& named = (flags & FI_SOURCE) != 0 ? source : destination;
    named = resolve(node, service, flags);
    sound &= named.has_value();
  }
  if (!sound) return -FI_ENODATA;
  *info = describe(asked, version, source, destination);
  return *info != nullptr ? 0 : -FI_ENOMEM;
}

}  // namespace pollux::fabric
