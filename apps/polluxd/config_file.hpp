#pragma once

#include <string>
#include <vector>

#include <pollux/error.hpp>

namespace pollux::polluxd {

/// One key of the file, with its value as a command line would give it.
struct Entry {
  /// "polluxd.toml:12", for messages.
  std::string place;
  /// The flag's name.
  std::string key;
  /// One, unless the key takes a list.
  std::vector<std::string> values;
};

/// A `[user.NAME]` table.
struct UserTable {
  std::string place;
  std::string name;
  std::vector<Entry> entries;
};

/// What a TOML file says, in the order of its lines. Nothing here knows what the keys mean.
struct ConfigFile {
  /// Throws `UsageError`.
  [[nodiscard]] static ConfigFile read(const std::string& path);

  std::vector<Entry> entries;
  std::vector<UserTable> users;
};

/// Runs `check`, and puts `place` in front of what it has to complain of.
template <class Check>
void check_at(const std::string& place, Check check) {
  try {
    check();
  } catch (const UsageError& error) {
    throw UsageError{place + ": " + error.what()};
  }
}

}  // namespace pollux::polluxd
