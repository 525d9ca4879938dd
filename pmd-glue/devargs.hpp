#pragma once

#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "pmd-glue/link.hpp"

namespace pollux::pmd {

/// The value of one `--vdev`: "net_memif0,role=server". Drivers let most mistakes in it pass in
/// silence, so every reader here throws `UsageError` on one.
class Devargs {
 public:
  explicit Devargs(std::string_view text);

  [[nodiscard]] const std::string& device() const noexcept { return device_; }
  /// Whether the device is `driver`'s, such as "memif".
  [[nodiscard]] bool is(std::string_view driver) const;
  [[nodiscard]] std::string text() const;

  void allow_only(std::initializer_list<std::string_view> keys) const;
  /// `key` counts the device's queues.
  void allow_one_queue(std::string_view key) const;
  [[nodiscard]] std::optional<std::string> find(std::string_view key) const;
  [[nodiscard]] std::vector<std::string> find_all(std::string_view key) const;
  /// The value of `mac`.
  [[nodiscard]] std::optional<MacAddress> mac() const;
  /// The first of `choices` is the default.
  [[nodiscard]] std::string choice(std::string_view key,
                                   std::initializer_list<std::string_view> choices) const;

  struct Range {
    std::size_t least;
    std::size_t most;
  };
  [[nodiscard]] std::size_t number(std::string_view key, Range range, std::size_t fallback) const;

  void set(std::string_view key, std::string_view value);
  void erase(std::string_view key);
  void rename(std::string_view key, std::string_view new_key);

  /// Throws `UsageError` about this device.
  [[noreturn]] void refuse(const std::string& cause_and_fix) const;
  /// Throws `Error` about it, where the fault is not in the arguments.
  [[noreturn]] void fail(const std::string& cause_and_fix) const;

 private:
  struct Setting {
    std::string key;
    std::optional<std::string> value;
  };

  std::string device_;
  std::vector<Setting> settings_;
};

}  // namespace pollux::pmd
