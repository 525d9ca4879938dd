#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace pollux::test {

/// One frame's fields by their names. A field that repeats has commas, and a missing one is empty.
using Dissection = std::map<std::string, std::string>;

inline constexpr auto kInfo = "_ws.col.Info";
inline constexpr auto kMalformed = "pollux.malformed";

/// Has tshark read a capture's bytes with the dissector, and checks that Lua raises no error. Gives
/// the words of `fields`, `kInfo` and `kMalformed`.
[[nodiscard]] std::vector<Dissection> dissect(const std::string& capture, std::string_view fields);

/// All values that `field` has.
[[nodiscard]] std::set<std::string> values_of(const std::vector<Dissection>& frames,
                                              const std::string& field);

}  // namespace pollux::test
