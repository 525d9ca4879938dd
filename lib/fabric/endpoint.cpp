#include "endpoint.hpp"

#include <rdma/fi_cm.h>

#include <algorithm>

#include "calls.hpp"
#include "names.hpp"

namespace pollux::fabric {
namespace {

constexpr std::uint64_t kKindFlags = FI_MSG | FI_TAGGED;
constexpr std::uint64_t kCommonFlags = kKindFlags | FI_SEND | FI_RECV | FI_COMPLETION | FI_MORE;
constexpr std::uint64_t kKnownSendFlags = kCommonFlags | FI_REMOTE_CQ_DATA | FI_INJECT |
                                          FI_INJECT_COMPLETE | FI_TRANSMIT_COMPLETE |
                                          FI_DELIVERY_COMPLETE | FI_MATCH_COMPLETE;
constexpr std::uint64_t kProbeFlags = FI_PEEK | FI_CLAIM | FI_DISCARD;

bool has(std::uint64_t flags, std::uint64_t any_of) noexcept { return (flags & any_of) != 0; }

Level level_of(std::uint64_t flags) noexcept {
  if (has(flags, FI_DELIVERY_COMPLETE | FI_MATCH_COMPLETE)) return Level::delivered;
  return has(flags, FI_TRANSMIT_COMPLETE) ? Level::transmitted : Level::reusable;
}

Receives::Fate fate_of(std::uint64_t flags) noexcept {
  if (has(flags, FI_DISCARD)) return Receives::Fate::discarded;
  return has(flags, FI_CLAIM) ? Receives::Fate::claimed : Receives::Fate::stays;
}

pollux::Endpoint open_at(Node& node, const fi_info& info) {
  const Address wanted =
      (info.src_addr != nullptr ? address_in(info.src_addr) : std::nullopt).value_or(Address{});
  // Scattered, a message is copied once: from the frames to its receive's buffer.
  return node.open(
      {.port = wanted.port, .address = wanted.host, .receive = pollux::Receive::scattered});
}

fi_ops_ep controls{
    .size = sizeof controls,
    .cancel = [](fid* self, void* context) { return Endpoint::of(self).cancel(context); },
    .getopt = [](fid*, int, int, void*, std::size_t*) { return -FI_ENOPROTOOPT; },
    .setopt = [](fid*, int, int, const void*, std::size_t) { return -FI_ENOPROTOOPT; },
    .tx_ctx = kUnsupported,
    .rx_ctx = kUnsupported,
    .rx_size_left = kUnsupported,
    .tx_size_left = kUnsupported};

fi_ops_cm naming{.size = sizeof naming,
                 .setname = kUnsupported,
                 .getname =
                     [](fid* self, void* name, std::size_t* size) {
                       return write_name(Endpoint::of(self).messenger().endpoint().address(), name,
                                         size)
                                  ? 0
                                  : -FI_ETOOSMALL;
                     },
                 .getpeer = kUnsupported,
                 .connect = kUnsupported,
                 .listen = kUnsupported,
                 .accept = kUnsupported,
                 .reject = kUnsupported,
                 .shutdown = kUnsupported,
                 .join = kUnsupported};

}  // namespace

Endpoint::Endpoint(Domain& domain, const fi_info& info, void* context)
    : Object{FI_CLASS_EP, context},
      domain_{domain},
      capabilities_{info.caps},
      sending_{info.tx_attr != nullptr ? info.tx_attr->op_flags : 0},
      receiving_{info.rx_attr != nullptr ? info.rx_attr->op_flags : 0},
      messenger_{open_at(domain.home().node, info),
                 {.works_in_place = domain.home().works_in_place,
                  .needs_everyone = has(info.caps, FI_DIRECTED_RECV)}} {
  ops = &controls;
  cm = &naming;
  msg = &message_calls;
  tagged = &tagged_calls;
}

Endpoint::~Endpoint() {
  domain_->locked([this] {
    if (addresses_) std::erase((*addresses_)->endpoints, this);
    for (const Side* const side : {&sending_, &receiving_}) {
      if (side->queue) std::erase((*side->queue)->endpoints, this);
    }
    messenger_.close();
    // The vector may be closed before these are read.
    if (receiving_.queue && addresses_) {
      for (Completion& completion : (*receiving_.queue)->completions) {
        if (completion.sources != &**addresses_) continue;
        completion.source_number = completion.sources->number_of(completion.source);
        completion.sources = nullptr;
      }
    }
    return 0;
  });
}

int Endpoint::bind_to(::fid* other, std::uint64_t flags) {
  const auto held = domain_->lock();
  if (enabled_) return -FI_EOPBADSTATE;
  if (other->fclass == FI_CLASS_CQ) return bind_queue(CompletionQueue::of(other), flags);
  // No event ever comes of an endpoint.
  if (other->fclass == FI_CLASS_EQ) return 0;
  if (other->fclass != FI_CLASS_AV || addresses_) return -FI_EINVAL;
  addresses_.emplace(AddressVector::of(other))->endpoints.push_back(this);
  return 0;
}

int Endpoint::bind_queue(CompletionQueue& queue, std::uint64_t flags) {
  if (!has(flags, FI_TRANSMIT | FI_RECV) ||
      has(flags, ~(FI_TRANSMIT | FI_RECV | FI_SELECTIVE_COMPLETION)))
    return -FI_EBADFLAGS;
  if ((has(flags, FI_TRANSMIT) && sending_.queue) || (has(flags, FI_RECV) && receiving_.queue))
    return -FI_EINVAL;
  for (const auto& [direction, side] :
       {std::pair{FI_TRANSMIT, &sending_}, {FI_RECV, &receiving_}}) {
    if (!has(flags, direction)) continue;
    side->queue.emplace(queue);
    side->selective = has(flags, FI_SELECTIVE_COMPLETION);
  }
  if (!std::ranges::contains(queue.endpoints, this)) queue.endpoints.push_back(this);
  return 0;
}

int Endpoint::command(int what, void* argument) {
  const auto held = domain_->lock();
  if (what == FI_ENABLE) return enable();
  if (what != FI_GETOPSFLAG && what != FI_SETOPSFLAG) return -FI_ENOSYS;
  std::uint64_t& flags = *static_cast<std::uint64_t*>(argument);
  if (has(flags, FI_TRANSMIT) == has(flags, FI_RECV)) return -FI_EINVAL;
  std::uint64_t& own = (has(flags, FI_TRANSMIT) ? sending_ : receiving_).flags;
  if (what == FI_GETOPSFLAG) {
    flags = own;
  } else {
    own = flags & ~(FI_TRANSMIT | FI_RECV);
  }
  return 0;
}

int Endpoint::enable() noexcept {
  if (!addresses_) return -FI_ENOAV;
  if ((has(capabilities_, FI_SEND) && !sending_.queue) ||
      (has(capabilities_, FI_RECV) && !receiving_.queue))
    return -FI_ENOCQ;
  enabled_ = true;
  return 0;
}

Report Endpoint::report_for(const Call& call, const Side& side, std::uint64_t direction) noexcept {
  return {.queue = &(*side.queue)->completions,
          .context = call.context,
          .flags = direction | (call.flags & kKindFlags),
          .wanted = !side.selective || has(call.flags, FI_COMPLETION)};
}

[[gnu::flatten]] ssize_t Endpoint::send(const Call& call, bool silent) noexcept {
  return domain_->locked([&]() -> ssize_t {
    if (!enabled_ || !sending_.queue) return -FI_EOPBADSTATE;
    if (has(call.flags, ~kKnownSendFlags)) return -FI_EBADFLAGS;
    const bool injected = has(call.flags, FI_INJECT);
    if (call.size > (injected ? kLargestInjected : kLargestMessage)) return -FI_EMSGSIZE;
    const std::optional<Address> to = (*addresses_)->at(call.peer);
    if (!to) return -FI_EINVAL;
    return messenger_.send(
        *to, {.bytes = {static_cast<const std::byte*>(call.buffer), call.size},
              .tag = has(call.flags, FI_TAGGED) ? std::optional{call.tag} : std::nullopt,
              .data = has(call.flags, FI_REMOTE_CQ_DATA) ? std::optional{call.data} : std::nullopt,
              .level = level_of(call.flags),
              .injected = injected,
              .report = silent ? Report{} : report_for(call, sending_, FI_SEND)});
  });
}

ssize_t Endpoint::receive(const Call& call) noexcept {
  return domain_->locked([&]() -> ssize_t {
    if (!enabled_ || !receiving_.queue) return -FI_EOPBADSTATE;
    const bool may_probe = has(call.flags, FI_TAGGED) && has(call.flags, FI_PEEK | FI_CLAIM);
    return has(call.flags, ~(kCommonFlags | (may_probe ? kProbeFlags : 0))) ? -FI_EBADFLAGS
                                                                            : start_receive(call);
  });
}

ssize_t Endpoint::start_receive(const Call& call) {
  Receive receive{{static_cast<std::byte*>(const_cast<void*>(call.buffer)), call.size},
                  report_for(call, receiving_, FI_RECV)};
  if (has(capabilities_, FI_SOURCE)) receive.report.sources = &**addresses_;
  if (has(call.flags, FI_CLAIM) && !has(call.flags, FI_PEEK)) {
    return messenger_.receives().take_claimed(receive, has(call.flags, FI_DISCARD)) ? 0
                                                                                    : -FI_EINVAL;
  }

  Wanted wanted{.tagged = has(call.flags, FI_TAGGED), .tag = call.tag, .ignored = call.ignored};
  if (has(capabilities_, FI_DIRECTED_RECV)) {
    wanted.source = (*addresses_)->at(call.peer);
    if (!wanted.source && call.peer != FI_ADDR_UNSPEC) return -FI_EINVAL;
    if (!wanted.source && !std::exchange(watches_all_, true))
      (*addresses_)->for_each([this](Address address) { on_inserted(address); });
  }
  if (has(call.flags, FI_PEEK)) {
    // Its answer is all that it is for.
    receive.report.wanted = true;
    messenger_.peek(wanted, receive.report, fate_of(call.flags));
  } else {
    messenger_.receive(wanted, receive);
  }
  return 0;
}

ssize_t Endpoint::cancel(void* context) noexcept {
  return domain_->locked([&] {
    if (context != nullptr) messenger_.receives().cancel(context);
    return 0;
  });
}

void Endpoint::on_inserted(Address address) {
  messenger_.remember(address);
  if (watches_all_) messenger_.watch(address);
}

}  // namespace pollux::fabric
