#pragma once

#include <string>

#include <pollux/buffer.hpp>

#include "base/descriptor.hpp"

namespace pollux::capture {

inline constexpr auto kStandardOutput = "-";

/// Where a capture goes. No wait for a reader outlasts an interrupt by much. Calls throw `Error`.
class Output {
 public:
  /// Empties a file and makes it private, or waits for the reader of a FIFO.
  explicit Output(std::string path);

  /// False if the reader of a pipe has gone.
  [[nodiscard]] bool write(Bytes bytes) const;

 private:
  void await_room() const;

  std::string path_;
  Descriptor file_;
  bool is_regular_ = false;
};

}  // namespace pollux::capture
