#include <catch2/catch.hpp>

#include <sys/stat.h>

#include <chrono>
#include <functional>
#include <string>
#include <vector>

#include "cast/destination.hpp"
#include "cast/roster.hpp"
#include "cast/source.hpp"
#include "console.hpp"
#include "tests/support/scratch.hpp"

namespace pollux::cast {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using Catch::Contains;
using test::Names;
using test::Scratch;
using Step = Record::Kind;
namespace fs = std::filesystem;

Source source_at(const std::string& path) {
  return {path, [] {}};
}

void for_each_block(const Source& source, const std::function<void(Bytes)>& on_block) {
  std::vector<std::byte> block(kBlockBytes);
  Packer packer{[&] { return std::span{block}; },
                [&](std::size_t size) { on_block(Bytes{block}.first(size)); }};
  source.pack(packer);
}

void copy_into(
    const fs::path& into, const fs::path& path, const std::function<void()>& after_block = [] {}) {
  Destination destination{into};
  Unpacker unpacker;
  for_each_block(source_at(path), [&](Bytes block) {
    for (const Record& record : unpacker.unpack(block)) destination.apply(record);
    after_block();
  });
  CHECK(destination.is_complete());
}

void write_entry(Destination& destination, std::string_view name, std::uint16_t mode = 0644) {
  destination.apply({.kind = Step::open_file, .name = name});
  destination.apply({.kind = Step::content, .data = as_bytes("new")});
  destination.apply({.kind = Step::close_file, .mode = mode});
}

TEST_CASE("cast: a name that is not one entry of a folder is refused", "[cast]") {
  const Scratch scratch;
  const fs::path into = scratch.folder("into");
  Destination destination{into};
  for (const std::string& name : {""s, "."s, ".."s, "../out"s, "a/b"s, "a/"s, "..\0a"s,
                                  (scratch / "out").string(), std::string(256, 'x')}) {
    for (const Step step : {Step::open_file, Step::open_folder, Step::link}) {
      CHECK_THROWS_WITH(destination.apply({.kind = step, .name = name, .data = as_bytes("x")}),
                        Contains("refusing the name"));
    }
  }
  CHECK(test::names_in(scratch / ".") == Names{"into"});
  CHECK(fs::is_empty(into));

  const Names odd{"...", "..a", " ", "-rf", "a\\b", "a\nb", "\xff", std::string(255, 'x')};
  for (const std::string& name : odd) write_entry(destination, name);
  CHECK(test::names_in(into) == odd);
}

TEST_CASE("cast: no link in the destination is followed, whoever made it", "[cast]") {
  const Scratch scratch;
  const fs::path outside = scratch.file("outside/file", "old").parent_path();
  const auto before = test::snapshot(outside);
  Destination destination{scratch.folder("into")};
  fs::create_symlink(outside, scratch / "into/local");
  fs::create_symlink(outside / "file", scratch / "into/file");
  destination.apply({.kind = Step::link, .name = "sent", .data = as_bytes("../outside")});

  for (const char* const name : {"local", "sent"}) {
    CHECK_THROWS_WITH(destination.apply({.kind = Step::open_folder, .name = name}),
                      Contains("is a link here"));
  }
  write_entry(destination, "file");

  CHECK(fs::is_regular_file(fs::symlink_status(scratch / "into/file")));
  CHECK(test::snapshot(outside) == before);
}

TEST_CASE("cast: records that describe no tree are refused", "[cast]") {
  const Scratch scratch;
  Destination destination{scratch.folder("into")};
  const auto check_refused = [&](Step step) {
    CHECK_THROWS_WITH(destination.apply({.kind = step, .name = "a"}), Contains("describe a tree"));
  };
  for (const Step step : {Step::close_folder, Step::content, Step::close_file}) check_refused(step);

  for (std::size_t i = 0; i < kMaxDepth; ++i) {
    destination.apply({.kind = Step::open_folder, .name = "a"});
  }
  for (const Step step : {Step::open_folder, Step::end}) check_refused(step);

  destination.apply({.kind = Step::open_file, .name = "a"});
  for (const Step step : {Step::open_file, Step::close_folder, Step::link}) check_refused(step);
}

TEST_CASE("cast: a sender cannot make a set-user-ID file", "[cast]") {
  const Scratch scratch;
  Destination destination{scratch.folder("into")};
  write_entry(destination, "file", 07755);
  CHECK(fs::status(scratch / "into/file").permissions() == fs::perms{0755});
}

TEST_CASE("cast: a changed, cut or missing block fails the hash", "[cast]") {
  const Scratch scratch;
  std::vector<std::string> blocks;
  for_each_block(source_at(scratch.file("file", test::noise(kBlockBytes))),
                 [&](Bytes block) { blocks.emplace_back(as_text(block)); });
  REQUIRE(blocks.size() == 2);
  std::string changed = blocks[0];
  changed.back() ^= 1;

  CHECK_NOTHROW(Unpacker{}.unpack(as_bytes(blocks[0])));
  for (const std::string& block : {changed, blocks[0].substr(0, 100), blocks[1]}) {
    CHECK_THROWS_WITH(Unpacker{}.unpack(as_bytes(block)), Contains("hash"));
  }
  const std::string report = Report{}.encode();
  for (std::size_t size = 0; size < report.size(); ++size) {
    CHECK_THROWS_WITH(Report::decode(as_bytes(report).first(size)), Contains("makes no sense"));
  }
}

TEST_CASE("cast: files that end near a block's end arrive whole", "[cast]") {
  const Scratch scratch;
  const std::string bytes = test::noise(kBlockBytes);
  for (std::size_t gap = 50; gap < 100; ++gap) {
    const fs::path file = scratch.file("file", bytes.substr(gap));
    copy_into(scratch.folder("into"), file);
    REQUIRE(test::snapshot(scratch / "into/file") == test::snapshot(file));
  }
}

TEST_CASE("cast: a source that changes while it is read replaces nothing", "[cast]") {
  const Scratch scratch;
  const fs::path old = scratch.file("into/file", "old");
  const fs::path file = scratch / "file";
  const std::vector<std::function<void()>> changes{
      [&] { fs::resize_file(file, 10); },
      [&] { std::ofstream{file, std::ios::app} << "more"; },
      [&] { std::fstream{file} << "same size"; },
  };
  for (const auto& change : changes) {
    scratch.file("file", test::noise(3 * kBlockBytes));
    // The file system's clock may not tick between two writes.
    fs::last_write_time(file, fs::last_write_time(file) - 1h);
    CHECK_THROWS_WITH(copy_into(scratch / "into", file, change), Contains("changed while"));
    CHECK(test::names_in(scratch / "into") == Names{"file"});
    CHECK(test::content_of(old) == "old");
  }
}

TEST_CASE("cast: a copy takes the last name, and leaves out special files", "[cast]") {
  const Scratch scratch;
  scratch.file("tree/sub/file", "12345");
  REQUIRE(::mkfifo((scratch / "tree/pipe").c_str(), 0600) == 0);
  for (const char* const path : {"tree", "tree/", "tree//", "tree/.", "tree/./", "tree/sub/.."}) {
    CHECK(source_at(scratch / path).name() == "tree");
  }
  CHECK_THROWS_WITH(source_at("/"), Contains("has no name"));
  CHECK_THROWS_WITH(source_at(scratch / "tree/pipe"), Contains("neither a file nor a folder"));

  copy_into(scratch.folder("into"), scratch / "tree");
  CHECK(test::names_in(scratch / "into/tree") == Names{"sub"});
}

TEST_CASE("cast: only a receiver that has work and does none misses the timeout", "[cast]") {
  const auto member = [](std::uint32_t host) { return Peer{{Ipv4{0xc0000200 + host}, 1}}; };
  Roster roster{3, 10s};
  for (const std::uint32_t host : {2U, 3U, 4U}) roster.add(member(host));
  const Clock::time_point start;

  roster.fail_stalled(0, start);
  roster.fail_stalled(5, start + 60s);
  CHECK(roster.working().size() == 3);

  roster.note({.member = member(2), .blocks = 5});
  roster.note({.member = member(3), .blocks = 1});
  roster.fail_stalled(5, start + 71s);
  CHECK(roster.working() == std::vector{member(2), member(3)});
  CHECK(roster.slowest().value().blocks == 1);

  for (const Peer& peer : roster.working()) roster.note({peer, Report::State::done});
  CHECK_THROWS_WITH(roster.require_all_done(),
                    "2 of 3 receivers got a copy; these did not: 192.0.2.4");
}

TEST_CASE("cast: progress and names read as text", "[cast]") {
  constexpr std::uint64_t kMiB = 1U << 20U;
  CHECK(describe_progress(64 * kMiB, 256 * kMiB, 2 * kMiB) ==
        "25%  64.0 MiB of 256.0 MiB  2.0 MiB/s  1:36 left");
  CHECK(describe_progress(0, 100, 0) == "0%  0 B of 100 B  0 B/s  -:-- left");
  CHECK(tool::quote("é{}%s\n\x1b[2J\"") == R"("é{}%s\n\x1b[2J\"")");
  CHECK(tool::quote("a\xff-z") == R"("a\xff-z")");
  CHECK(tool::quote("a\xe2-bcd") == R"("a\xe2-bcd")");
}

}  // namespace
}  // namespace pollux::cast
