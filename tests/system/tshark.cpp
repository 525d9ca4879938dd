#include "tshark.hpp"

#include <unistd.h>

#include <catch2/catch.hpp>
#include <sstream>

#include "process.hpp"
#include "tests/support/scratch.hpp"

namespace pollux::test {

std::vector<Dissection> dissect(const std::string& capture, std::string_view fields) {
  constexpr auto kLuaError = "_ws.lua.error";
  const Scratch home;
  const fs::path script = home.file("pollux.lua", content_of(DISSECTOR));
  const fs::path file = home.file("capture", capture);
  for (const fs::path& path : {home / ".", script, file}) {
    fs::permissions(path, fs::perms::others_read | fs::perms::others_exec, fs::perm_options::add);
  }

  // Root's tshark may refuse to run scripts, and nobody's own settings may come in.
  Command command = Command{"env", "--ignore-environment", "HOME=" + (home / ".").string()} +
                    (::geteuid() == 0 ? "setpriv --reuid 65534 --regid 65534 --clear-groups" : "") +
                    "tshark -n -o ip.check_checksum:TRUE -o udp.check_checksum:TRUE -T fields";
  command.insert(command.end(), {"-X", "lua_script:" + script.string(), "-r", file});
  const Command names = Command{kInfo, kMalformed, kLuaError} + fields;
  for (const std::string& name : names) command.insert(command.end(), {"-e", name});
  const Ending ending = run(command);
  INFO(ending.errors);
  REQUIRE(ending.status == 0);
  CHECK_THAT(ending.errors, !Catch::Contains("Lua"));

  std::vector<Dissection> frames;
  std::istringstream lines{ending.output};
  for (std::string line; std::getline(lines, line);) {
    Dissection& frame = frames.emplace_back();
    std::istringstream values{line};
    for (const std::string& name : names) std::getline(values, frame[name], '\t');
    if (!frame[kLuaError].empty()) FAIL("Lua fails on frame " << frames.size() << ": " << line);
  }
  return frames;
}

std::set<std::string> values_of(const std::vector<Dissection>& frames, const std::string& field) {
  std::set<std::string> all;
  for (const Dissection& frame : frames) {
    std::istringstream values{frame.at(field)};
    for (std::string value; std::getline(values, value, ',');) all.insert(value);
  }
  return all;
}

}  // namespace pollux::test
