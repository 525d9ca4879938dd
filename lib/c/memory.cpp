// Buffers and regions.
#include <utility>

#include "c/guard.hpp"

// C linkage makes these the functions that the header declares.
namespace pollux::c {
namespace {

Rights checked(pollux_rights rights) {
  check_choice("rights", Rights{rights}, Rights::read | Rights::write | Rights::atomic);
  return Rights{rights};
}

}  // namespace

extern "C" {

bool pollux_allocate(pollux_sender* sender, size_t size, pollux_buffer* buffer) {
  return make_buffer(buffer, [&] { return twin(sender)->allocate(size); });
}

void* pollux_buffer_data(const pollux_buffer* buffer) { return twin(buffer)->data(); }

size_t pollux_buffer_size(const pollux_buffer* buffer) { return twin(buffer)->size(); }

size_t pollux_buffer_capacity(const pollux_buffer* buffer) { return twin(buffer)->capacity(); }

void pollux_buffer_resize(pollux_buffer* buffer, size_t size) { twin(buffer)->resize(size); }

void pollux_buffer_free(pollux_buffer* buffer) {
  if (buffer != nullptr) *twin(buffer) = Buffer{};
}

pollux_region* pollux_region_of_memory(pollux_endpoint* endpoint, void* memory, size_t size,
                                       pollux_rights rights) {
  return new_handle([&] {
    return twin(endpoint)->region({static_cast<std::byte*>(memory), size}, checked(rights));
  });
}

pollux_region* pollux_region_of_buffer(pollux_endpoint* endpoint, pollux_buffer* buffer,
                                       pollux_rights rights) {
  Buffer taken = std::move(*twin(buffer));
  return new_handle([&] { return twin(endpoint)->region(std::move(taken), checked(rights)); });
}

void pollux_region_free(pollux_region* region) { delete twin(region); }

uint64_t pollux_region_key(const pollux_region* region) {
  return std::to_underlying(twin(region)->key());
}

void* pollux_region_data(const pollux_region* region) { return twin(region)->bytes().data(); }

size_t pollux_region_size(const pollux_region* region) { return twin(region)->bytes().size(); }

bool pollux_region_slice(const pollux_region* region, size_t offset, size_t size,
                         pollux_slice* slice) {
  return guarded([&] {
    *slice = twin_copy(twin(region)->slice(offset, size));
    return true;
  });
}

}  // extern "C"
}  // namespace pollux::c
