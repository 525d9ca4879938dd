#pragma once

#include <string>

#include <pollux/pollux.hpp>

#include "base/pinned.hpp"

namespace pollux::sim::randomized {

/// A region, and what became of its memory.
class Area : Pinned {
 public:
  Area(Endpoint& endpoint, Bytes content, Rights rights, bool allocated);

  [[nodiscard]] const Region& region() const { return region_; }
  [[nodiscard]] bool is_open() const { return region_.key() != RegionKey::none; }
  /// What it holds, or held when it closed.
  [[nodiscard]] std::string_view content() const {
    return is_open() ? as_text(region_.bytes()) : last_content_;
  }

  /// Also puts its memory to another use, if that can be had again.
  void close();
  [[nodiscard]] bool was_written_after_closing() const;

 private:
  Endpoint& endpoint_;
  bool allocated_;
  std::string own_;
  Region region_;
  std::string last_content_;
  Buffer next_;
};

}  // namespace pollux::sim::randomized
