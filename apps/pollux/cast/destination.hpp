#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "cast/file.hpp"
#include "cast/format.hpp"

namespace pollux::cast {

/// Whether `name` can only mean an entry of the folder that it is looked up in.
[[nodiscard]] bool is_entry_name(std::string_view name) noexcept;

/// Builds what the records describe inside one folder, and trusts none of them: each name is one
/// entry of a folder that is already open, and no link is followed. Calls throw `Error`.
class Destination {
 public:
  explicit Destination(const std::string& folder);
  Destination(const Destination&) = delete;
  Destination& operator=(const Destination&) = delete;
  /// Removes an unfinished file.
  ~Destination();

  void apply(const Record& record);

  /// Whether all of the cast is on disk.
  [[nodiscard]] bool is_complete() const noexcept { return complete_; }
  [[nodiscard]] std::uint64_t bytes_written() const noexcept { return bytes_written_; }

 private:
  class Draft;

  [[nodiscard]] bool expects(Record::Kind kind) const noexcept;
  void open_folder(const std::string& name);
  void close_folder(const Record& record);
  void write_link(const Record& record);

  /// From the root to the one being filled.
  std::vector<File> folders_;
  std::unique_ptr<Draft> draft_;
  std::uint64_t bytes_written_ = 0;
  bool complete_ = false;
};

}  // namespace pollux::cast
