#include "tests/sim/random/area.hpp"

#include <algorithm>

#include "base/bytes.hpp"

namespace pollux::sim::randomized {
namespace {

constexpr char kReused = '!';

Buffer buffer_of(Endpoint& endpoint, std::string_view text) {
  Buffer buffer = endpoint.allocate(text.size());
  copy_bytes(buffer.data(), as_bytes(text));
  return buffer;
}

}  // namespace

Area::Area(Endpoint& endpoint, Bytes content, Rights rights, bool allocated)
    : endpoint_{endpoint},
      allocated_{allocated},
      own_{as_text(content)},
      region_{allocated ? endpoint.region(buffer_of(endpoint, own_), rights)
                        : endpoint.region(std::as_writable_bytes(std::span{own_}), rights)} {}

void Area::close() {
  if (!is_open()) return;
  last_content_ = content();
  region_.close();
  own_.assign(own_.size(), kReused);
  if (allocated_) next_ = buffer_of(endpoint_, own_);
}

bool Area::was_written_after_closing() const {
  return !is_open() &&
         (allocated_ ? as_text(next_.bytes()) : own_) != std::string(own_.size(), kReused);
}

}  // namespace pollux::sim::randomized
