// Sends and operations on remote memory.
#include "c/guard.hpp"

// C linkage makes these the functions that the header declares.
namespace pollux::c {
extern "C" {

pollux_sender* pollux_endpoint_sender(pollux_endpoint* endpoint) {
  return twin(static_cast<Sender*>(twin(endpoint)));
}

pollux_sender* pollux_sender_new(pollux_endpoint* endpoint) {
  return new_handle([&] { return twin(endpoint)->sender(); });
}

void pollux_sender_free(pollux_sender* sender) { delete twin(sender); }

[[gnu::flatten]] pollux_status pollux_try_send(pollux_sender* sender, const pollux_peer* peer,
                                               const void* data, size_t size,
                                               const pollux_send_options* options) {
  if (options == nullptr) [[likely]]
    return code(twin(sender)->try_send(*twin(peer), bytes_at(data, size)));
  return code(twin(sender)->try_send(*twin(peer), bytes_at(data, size), *twin(options)));
}

pollux_status pollux_send(pollux_sender* sender, const pollux_peer* peer, const void* data,
                          size_t size, const pollux_send_options* options) {
  return code(twin(sender)->send(*twin(peer), bytes_at(data, size), or_defaults(options)));
}

pollux_status pollux_try_send_pieces(pollux_sender* sender, const pollux_peer* peer,
                                     const pollux_bytes* pieces, size_t count,
                                     const pollux_send_options* options) {
  return code(
      twin(sender)->try_send(*twin(peer), std::span{twin(pieces), count}, or_defaults(options)));
}

pollux_status pollux_send_pieces(pollux_sender* sender, const pollux_peer* peer,
                                 const pollux_bytes* pieces, size_t count,
                                 const pollux_send_options* options) {
  return code(
      twin(sender)->send(*twin(peer), std::span{twin(pieces), count}, or_defaults(options)));
}

pollux_status pollux_try_send_buffer(pollux_sender* sender, const pollux_peer* peer,
                                     pollux_buffer* buffer, const pollux_send_options* options) {
  return code(twin(sender)->try_send(*twin(peer), std::move(*twin(buffer)), or_defaults(options)));
}

pollux_status pollux_send_buffer(pollux_sender* sender, const pollux_peer* peer,
                                 pollux_buffer* buffer, const pollux_send_options* options) {
  return code(twin(sender)->send(*twin(peer), std::move(*twin(buffer)), or_defaults(options)));
}

pollux_status pollux_try_send_slices(pollux_sender* sender, const pollux_peer* peer,
                                     pollux_bytes header, const pollux_slice* slices, size_t count,
                                     const pollux_send_options* options) {
  return code(twin(sender)->try_send(*twin(peer), twin_copy(header), {twin(slices), count},
                                     or_defaults(options)));
}

pollux_status pollux_send_slices(pollux_sender* sender, const pollux_peer* peer,
                                 pollux_bytes header, const pollux_slice* slices, size_t count,
                                 const pollux_send_options* options) {
  return code(twin(sender)->send(*twin(peer), twin_copy(header), {twin(slices), count},
                                 or_defaults(options)));
}

pollux_status pollux_try_put(pollux_sender* sender, const pollux_remote* to, const void* data,
                             size_t size, const pollux_send_options* options) {
  return code(twin(sender)->try_put(*twin(to), bytes_at(data, size), or_defaults(options)));
}

pollux_status pollux_put(pollux_sender* sender, const pollux_remote* to, const void* data,
                         size_t size, const pollux_send_options* options) {
  return code(twin(sender)->put(*twin(to), bytes_at(data, size), or_defaults(options)));
}

pollux_status pollux_try_put_slice(pollux_sender* sender, const pollux_remote* to,
                                   const pollux_slice* from, const pollux_send_options* options) {
  return code(twin(sender)->try_put(*twin(to), *twin(from), or_defaults(options)));
}

pollux_status pollux_put_slice(pollux_sender* sender, const pollux_remote* to,
                               const pollux_slice* from, const pollux_send_options* options) {
  return code(twin(sender)->put(*twin(to), *twin(from), or_defaults(options)));
}

pollux_status pollux_try_get(pollux_sender* sender, const pollux_remote* from,
                             const pollux_slice* to, const pollux_send_options* options) {
  return code(twin(sender)->try_get(*twin(from), *twin(to), or_defaults(options)));
}

pollux_status pollux_get(pollux_sender* sender, const pollux_remote* from, const pollux_slice* to,
                         const pollux_send_options* options) {
  return code(twin(sender)->get(*twin(from), *twin(to), or_defaults(options)));
}

pollux_status pollux_try_fetch_add(pollux_sender* sender, const pollux_remote* at, uint64_t addend,
                                   const pollux_send_options* options) {
  return code(twin(sender)->try_fetch_add(*twin(at), addend, or_defaults(options)));
}

pollux_status pollux_fetch_add(pollux_sender* sender, const pollux_remote* at, uint64_t addend,
                               const pollux_send_options* options) {
  return code(twin(sender)->fetch_add(*twin(at), addend, or_defaults(options)));
}

size_t pollux_send_burst(pollux_sender* sender, const pollux_peer* peer,
                         const pollux_bytes* messages, size_t count) {
  return twin(sender)->send_burst(*twin(peer), {twin(messages), count});
}

void pollux_flush(pollux_sender* sender) { twin(sender)->flush(); }

}  // extern "C"
}  // namespace pollux::c
