#include "fabric.hpp"

#include <poll.h>
#include <rdma/fi_eq.h>

#include "domain.hpp"

namespace pollux::fabric {
namespace {

/// Applications open one as a matter of course. It stays empty, since every control call here has
/// finished when it returns.
class EventQueue final : public Object<EventQueue, fid_eq> {
 public:
  EventQueue(Fabric& fabric, void* context) noexcept
      : Object{FI_CLASS_EQ, context}, fabric_{fabric} {
    static fi_ops_eq operations{
        .size = sizeof operations,
        .read = [](fid_eq*, std::uint32_t*, void*, std::size_t, std::uint64_t) -> ssize_t {
          return -FI_EAGAIN;
        },
        .readerr = [](fid_eq*, fi_eq_err_entry*, std::uint64_t) -> ssize_t { return -FI_EAGAIN; },
        .write = kUnsupported,
        .sread = [](fid_eq*, std::uint32_t*, void*, std::size_t, int milliseconds,
                    std::uint64_t) -> ssize_t {
          poll(nullptr, 0, milliseconds);
          return -FI_EAGAIN;
        },
        .strerror = [](fid_eq*, int number, const void*, char*,
                       std::size_t) { return fi_strerror(number); }};
    ops = &operations;
  }

 private:
  Use<Fabric> fabric_;
};

int open_event_queue(fid_fabric* fabric, fi_eq_attr* attributes, fid_eq** queue,
                     void* context) noexcept {
  if ((attributes->flags & FI_WRITE) != 0 || !can_wait_with(attributes->wait_obj))
    return -FI_ENOSYS;
  return open<EventQueue>(queue, Fabric::of(fabric), context);
}

}  // namespace

Fabric::Fabric(void* context) noexcept : Object{FI_CLASS_FABRIC, context} {
  static fi_ops_fabric operations{
      .size = sizeof operations,
      .domain = [](fid_fabric* self, fi_info* info, fid_domain** domain,
                   void* own) { return open<Domain>(domain, of(self), *info, own); },
      .passive_ep = kUnsupported,
      .eq_open = open_event_queue,
      .wait_open = kUnsupported,
      .trywait = kUnsupported,
      .domain2 = kUnsupported};
  ops = &operations;
}

}  // namespace pollux::fabric
