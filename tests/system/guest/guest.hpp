#pragma once

#include <optional>
#include <string>

#include "../process.hpp"

namespace pollux::test {

/// A virtual machine with an IOMMU, whose two NICs are bound to vfio-pci and reach only each other.
class Guest {
 public:
  /// It has `programs` in its path, beside busybox and the functions of guest/init.
  explicit Guest(const Command& programs);

  /// Waits for it to boot. Returns what this machine lacks, if it cannot.
  [[nodiscard]] std::optional<std::string> boot();

  /// Gives a line to its shell.
  [[nodiscard]] Ending run(const std::string& line);
  /// Returns the line's output, or throws.
  std::string must_run(const std::string& line);  // NOLINT(modernize-use-nodiscard)

  /// Pulls the first NIC's cable, or plugs it back in.
  void set_link(bool up) const;

 private:
  Process machine_;
  unsigned lines_ = 0;
};

}  // namespace pollux::test
