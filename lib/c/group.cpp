// Multicast groups.
#include "c/guard.hpp"

// C linkage makes these the functions that the header declares.
namespace pollux::c {
extern "C" {

pollux_group* pollux_group_create(pollux_node* node, const char* name,
                                  const pollux_group_settings* settings,
                                  const pollux_member_options* options) {
  return new_handle([&] {
    const GroupSettings chosen = or_defaults(settings);
    check_choice("order", chosen.order, Order::total);
    check_choice("slow", chosen.slow, Slow::skip);
    return twin(node)->create_group(text_of(name), chosen, or_defaults(options));
  });
}

pollux_group* pollux_group_join(pollux_node* node, const char* name, const char* owner,
                                const pollux_member_options* options) {
  return new_handle(
      [&] { return twin(node)->join(text_of(name), text_of(owner), or_defaults(options)); });
}

pollux_group* pollux_group_start_join(pollux_node* node, const char* name, const char* owner,
                                      const pollux_member_options* options) {
  return new_handle(
      [&] { return twin(node)->start_join(text_of(name), text_of(owner), or_defaults(options)); });
}

pollux_status pollux_group_leave(pollux_group* group, pollux_duration timeout) {
  return code(twin(group)->leave(Duration{timeout}));
}

void pollux_group_free(pollux_group* group) { delete twin(group); }

pollux_peer pollux_group_self(const pollux_group* group) { return twin_copy(twin(group)->self()); }

size_t pollux_group_members(const pollux_group* group, pollux_peer* members, size_t capacity) {
  return guarded(
      [&] { return copy_out(twin(group)->members(), members, capacity, twin_copy<Peer>); });
}

size_t pollux_group_frame_capacity(const pollux_group* group) {
  return twin(group)->frame_capacity();
}

pollux_status pollux_group_try_send(pollux_group* group, const void* data, size_t size,
                                    const pollux_send_options* options) {
  return code(twin(group)->try_send(bytes_at(data, size), or_defaults(options)));
}

pollux_status pollux_group_send(pollux_group* group, const void* data, size_t size,
                                const pollux_send_options* options) {
  return code(twin(group)->send(bytes_at(data, size), or_defaults(options)));
}

pollux_status pollux_group_try_send_buffer(pollux_group* group, pollux_buffer* buffer,
                                           const pollux_send_options* options) {
  return code(twin(group)->try_send(std::move(*twin(buffer)), or_defaults(options)));
}

pollux_status pollux_group_send_buffer(pollux_group* group, pollux_buffer* buffer,
                                       const pollux_send_options* options) {
  return code(twin(group)->send(std::move(*twin(buffer)), or_defaults(options)));
}

size_t pollux_group_send_burst(pollux_group* group, const pollux_bytes* messages, size_t count) {
  return twin(group)->send_burst({twin(messages), count});
}

void pollux_group_flush(pollux_group* group) { twin(group)->flush(); }

bool pollux_group_allocate(pollux_group* group, size_t size, pollux_buffer* buffer) {
  return make_buffer(buffer, [&] { return twin(group)->allocate(size); });
}

size_t pollux_group_poll(pollux_group* group, pollux_on_group_message* on_message,
                         pollux_on_event* on_event, void* context) {
  const auto hand_over = [=](const GroupMessage& message) {
    on_message(context, twin<const Message>(&message), message.number());
  };
  return with_events(on_event, context,
                     [&](auto handler) { return twin(group)->poll(hand_over, handler); });
}

pollux_status pollux_group_wait(pollux_group* group, pollux_duration timeout) {
  return code(twin(group)->wait(Duration{timeout}));
}

int pollux_group_fd(pollux_group* group) {
  return guarded([&] { return twin(group)->fd(); }, -1);
}

int pollux_group_arm(pollux_group* group) {
  return guarded([&] { return twin(group)->arm() ? 1 : 0; }, -1);
}

pollux_status pollux_group_barrier(pollux_group* group, pollux_duration timeout) {
  return code(twin(group)->barrier(Duration{timeout}));
}

}  // extern "C"
}  // namespace pollux::c
