#include "domain.hpp"

#include "address_vector.hpp"
#include "completion_queue.hpp"
#include "endpoint.hpp"

namespace pollux::fabric {
namespace {

/// No memory needs registering, but applications may do it anyway.
class Registration final : public Object<Registration, fid_mr> {
 public:
  Registration(Domain& domain, std::uint64_t wanted_key, void* context) noexcept
      : Object{FI_CLASS_MR, context}, domain_{domain} {
    key = wanted_key;
  }

 private:
  Use<Domain> domain_;
};

fi_ops_mr registering{
    .size = sizeof registering,
    .reg = [](fid* domain, const void*, std::size_t, std::uint64_t, std::uint64_t,
              std::uint64_t key, std::uint64_t, fid_mr** made,
              void* context) { return open<Registration>(made, Domain::of(domain), key, context); },
    .regv =
        [](fid* domain, const iovec*, std::size_t, std::uint64_t, std::uint64_t, std::uint64_t key,
           std::uint64_t, fid_mr** made,
           void* context) { return open<Registration>(made, Domain::of(domain), key, context); },
    .regattr =
        [](fid* domain, const fi_mr_attr* attributes, std::uint64_t, fid_mr** made) {
          return open<Registration>(made, Domain::of(domain), attributes->requested_key,
                                    attributes->context);
        }};

int open_address_vector(fid_domain* domain, fi_av_attr* attributes, fid_av** made,
                        void* context) noexcept {
  if (attributes->name != nullptr || attributes->rx_ctx_bits != 0 ||
      (attributes->flags & ~FI_SYMMETRIC) != 0)
    return -FI_ENOSYS;
  if (attributes->type == FI_AV_UNSPEC) attributes->type = FI_AV_TABLE;
  return open<AddressVector>(made, Domain::of(domain), context);
}

int open_completion_queue(fid_domain* domain, fi_cq_attr* attributes, fid_cq** made,
                          void* context) noexcept {
  if (!can_wait_with(attributes->wait_obj) || attributes->wait_cond != FI_CQ_COND_NONE)
    return -FI_ENOSYS;
  if (attributes->format > FI_CQ_FORMAT_TAGGED) return -FI_EINVAL;
  if (attributes->format == FI_CQ_FORMAT_UNSPEC) attributes->format = FI_CQ_FORMAT_CONTEXT;
  return open<CompletionQueue>(made, Domain::of(domain), attributes->format, context);
}

int open_endpoint(fid_domain* domain, fi_info* info, fid_ep** made, void* context) noexcept {
  if (info == nullptr || info->ep_attr == nullptr || info->ep_attr->type != FI_EP_RDM)
    return -FI_EINVAL;
  return open<Endpoint>(made, Domain::of(domain), *info, context);
}

}  // namespace

Domain::Domain(Fabric& fabric, const fi_info& info, void* context)
    : Object{FI_CLASS_DOMAIN, context},
      fabric_{fabric},
      locks_{info.domain_attr == nullptr || info.domain_attr->threading != FI_THREAD_DOMAIN} {
  static fi_ops_domain operations{.size = sizeof operations,
                                  .av_open = open_address_vector,
                                  .cq_open = open_completion_queue,
                                  .endpoint = open_endpoint,
                                  .scalable_ep = kUnsupported,
                                  .cntr_open = kUnsupported,
                                  .poll_open = kUnsupported,
                                  .stx_ctx = kUnsupported,
                                  .srx_ctx = kUnsupported,
                                  .query_atomic = kUnsupported,
                                  .query_collective = kUnsupported,
                                  .endpoint2 = kUnsupported};
  ops = &operations;
  mr = &registering;
}

}  // namespace pollux::fabric
