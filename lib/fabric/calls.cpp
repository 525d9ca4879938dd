#include "calls.hpp"

#include "endpoint.hpp"

namespace pollux::fabric {
namespace {

using Bits = std::uint64_t;
using Size = std::size_t;

ssize_t send(fid_ep* self, Call call) noexcept {
  call.flags |= Endpoint::of(self).send_flags();
  return Endpoint::of(self).send(call);
}

ssize_t receive(fid_ep* self, Call call) noexcept {
  call.flags |= Endpoint::of(self).receive_flags();
  return Endpoint::of(self).receive(call);
}

ssize_t inject(fid_ep* self, Call call) noexcept {
  call.flags |= FI_INJECT;
  return Endpoint::of(self).send(call, true);
}

ssize_t send_as_given(fid_ep* self, Call call) noexcept { return Endpoint::of(self).send(call); }
ssize_t receive_as_given(fid_ep* self, Call call) noexcept {
  return Endpoint::of(self).receive(call);
}

/// Gives `call` its buffer from a vector, which `iov_limit` keeps to one piece.
ssize_t with_vector(ssize_t (*start)(fid_ep*, Call) noexcept, fid_ep* self, const iovec* pieces,
                    Size count, Call call) noexcept {
  if (count > 1) return -FI_EINVAL;
  if (count == 1) {
    call.buffer = pieces->iov_base;
    call.size = pieces->iov_len;
  }
  return start(self, call);
}

Call call_of(const fi_msg& message, Bits flags) noexcept {
  return {.peer = message.addr,
          .context = message.context,
          .flags = (flags & ~FI_TAGGED) | FI_MSG,
          .data = message.data};
}

Call call_of(const fi_msg_tagged& message, Bits flags) noexcept {
  return {nullptr,
          0,
          message.addr,
          message.context,
          (flags & ~FI_MSG) | FI_TAGGED,
          message.tag,
          message.ignore,
          message.data};
}

template <class Description>
ssize_t send_described(fid_ep* self, const Description* message, Bits flags) noexcept {
  return with_vector(send_as_given, self, message->msg_iov, message->iov_count,
                     call_of(*message, flags));
}

template <class Description>
ssize_t receive_described(fid_ep* self, const Description* message, Bits flags) noexcept {
  return with_vector(receive_as_given, self, message->msg_iov, message->iov_count,
                     call_of(*message, flags));
}

}  // namespace

fi_ops_msg message_calls{
    .size = sizeof message_calls,
    .recv = [](fid_ep* self, void* buffer, Size size, void*, fi_addr_t from,
               void* context) { return receive(self, {buffer, size, from, context, FI_MSG}); },
    .recvv =
        [](fid_ep* self, const iovec* pieces, void**, Size count, fi_addr_t from, void* context) {
          return with_vector(receive, self, pieces, count, {nullptr, 0, from, context, FI_MSG});
        },
    .recvmsg = receive_described,
    .send = [](fid_ep* self, const void* buffer, Size size, void*, fi_addr_t to,
               void* context) { return send(self, {buffer, size, to, context, FI_MSG}); },
    .sendv =
        [](fid_ep* self, const iovec* pieces, void**, Size count, fi_addr_t to, void* context) {
          return with_vector(send, self, pieces, count, {nullptr, 0, to, context, FI_MSG});
        },
    .sendmsg = send_described,
    .inject = [](fid_ep* self, const void* buffer, Size size,
                 fi_addr_t to) { return inject(self, {buffer, size, to, nullptr, FI_MSG}); },
    .senddata =
        [](fid_ep* self, const void* buffer, Size size, void*, Bits data, fi_addr_t to,
           void* context) {
          return send(self, {buffer, size, to, context, FI_MSG | FI_REMOTE_CQ_DATA, 0, 0, data});
        },
    .injectdata =
        [](fid_ep* self, const void* buffer, Size size, Bits data, fi_addr_t to) {
          return inject(self, {buffer, size, to, nullptr, FI_MSG | FI_REMOTE_CQ_DATA, 0, 0, data});
        }};

fi_ops_tagged tagged_calls{
    .size = sizeof tagged_calls,
    .recv =
        [](fid_ep* self, void* buffer, Size size, void*, fi_addr_t from, Bits tag, Bits ignored,
           void* context) {
          return receive(self, {buffer, size, from, context, FI_TAGGED, tag, ignored});
        },
    .recvv =
        [](fid_ep* self, const iovec* pieces, void**, Size count, fi_addr_t from, Bits tag,
           Bits ignored, void* context) {
          return with_vector(receive, self, pieces, count,
                             {nullptr, 0, from, context, FI_TAGGED, tag, ignored});
        },
    .recvmsg = receive_described,
    .send = [](fid_ep* self, const void* buffer, Size size, void*, fi_addr_t to, Bits tag,
               void* context) { return send(self, {buffer, size, to, context, FI_TAGGED, tag}); },
    .sendv =
        [](fid_ep* self, const iovec* pieces, void**, Size count, fi_addr_t to, Bits tag,
           void* context) {
          return with_vector(send, self, pieces, count, {nullptr, 0, to, context, FI_TAGGED, tag});
        },
    .sendmsg = send_described,
    .inject = [](fid_ep* self, const void* buffer, Size size, fi_addr_t to,
                 Bits tag) { return inject(self, {buffer, size, to, nullptr, FI_TAGGED, tag}); },
    .senddata =
        [](fid_ep* self, const void* buffer, Size size, void*, Bits data, fi_addr_t to, Bits tag,
           void* context) {
          return send(self,
                      {buffer, size, to, context, FI_TAGGED | FI_REMOTE_CQ_DATA, tag, 0, data});
        },
    .injectdata =
        [](fid_ep* self, const void* buffer, Size size, Bits data, fi_addr_t to, Bits tag) {
          return inject(self,
                        {buffer, size, to, nullptr, FI_TAGGED | FI_REMOTE_CQ_DATA, tag, 0, data});
        }};

}  // namespace pollux::fabric
