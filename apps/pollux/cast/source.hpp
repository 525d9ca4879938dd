#pragma once

#include <functional>
#include <string>

#include "cast/format.hpp"

namespace pollux::cast {

/// The file or folder to send. Calls throw `Error`.
class Source {
 public:
  /// Opens every file once, so that one that cannot be read stops the cast before it starts. Calls
  /// `on_step` for each, which may throw.
  Source(std::string path, const std::function<void()>& on_step);

  /// What receivers call it.
  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  /// As the constructor found them.
  [[nodiscard]] const Totals& totals() const noexcept { return totals_; }

  /// A file that changes while it is read is an error, and gets no `close_file`.
  void pack(Packer& packer) const;

 private:
  std::string path_;
  std::string name_;
  Totals totals_;
};

}  // namespace pollux::cast
