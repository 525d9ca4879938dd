#include <fmt/format.h>

#include <catch2/catch.hpp>
#include <cstdint>

#include <pollux/status.hpp>

#include "tshark.hpp"

namespace pollux::test {
namespace {

/// Bytes are laid out here from docs/protocol.md. The capture's tests show the engine's own.
std::string little(std::uint64_t value, std::size_t bytes) {
  std::string text;
  for (; text.size() < bytes; value >>= 8U) text += static_cast<char>(value);
  return text;
}

std::string big(std::uint64_t value, std::size_t bytes) {
  const std::string text = little(value, bytes);
  return {text.rbegin(), text.rend()};
}

/// Frame 5 of flow 1, which acknowledges flow 2 up to 9 with a credit of 64.
std::string frame_of(unsigned type, const std::string& body, unsigned flags = 0) {
  const bool is_ack = type == 4;
  return little(0x10 + type, 1) + little(flags, 1) + little(0x30, 1) + little(3, 1) +
         little(is_ack ? 0 : 1, 4) + little(is_ack ? 0 : 5, 4) + little(2, 4) + little(9, 4) + body;
}

std::string with_length(const std::string& message) { return little(message.size(), 2) + message; }

std::string group_frame(unsigned kind, const std::string& body) {
  return frame_of(1, with_length(little(kind, 4) + little(2, 4) + little(77, 8) + little(3, 4) +
                                 little(4, 4) + little(5, 8) + little(6, 8) + body));
}

std::string member_entry(Cause cause) {
  return little(3, 4) + little(0xc0000202, 4) + little(1, 4) + little(2, 4) + little(9000, 2) +
         little(static_cast<std::uint8_t>(cause), 2);
}

struct Sample {
  std::string bytes;
  std::string info;
  unsigned port = 7000;
};

std::vector<Sample> one_of_each() {
  const std::string flow = " seq=5 ack=9 credit=64";
  const std::string group = "packed" + flow + " group ";
  const std::string place = " view=2 member=3 cell=4";
  const std::string greeting = little(1, 32) + little(1, 8) + little(1452, 2) + little(0x101, 6);
  const std::string rules =
      little(1, 8) + little(2, 8) + little(3, 4) + little(2, 2) + little(1, 2);
  return {
      {frame_of(1, with_length("one") + with_length(""), 3),
       "packed [ack_now,confirm]" + flow + " 2 messages, 3 bytes"},
      {frame_of(2, little(5'000'000'000, 8) + with_length("abc")),
       "begin" + flow + " 3 of 5000000000 bytes"},
      {frame_of(3, little(0, 2) + "abcd"), "more" + flow + " 4 bytes"},
      {frame_of(4, little(1, 8) + little(0xfffffffe, 4) + little(8, 4) + little(0x80'1d, 2), 28),
       "ack [congested,duplicate,probed] ack=9 credit=64 arrived=4294967294,0-2,13"},
      {frame_of(5, little(1, 8)), "probe" + flow},
      {frame_of(6, greeting), "open" + flow + " ordered frame_payload=1452"},
      {frame_of(7, greeting), "cookie" + flow + " ordered frame_payload=1452"},
      {frame_of(8, greeting), "start" + flow + " ordered frame_payload=1452"},
      {frame_of(9, little(0, 8) + little(1, 4) + little(0x0803, 4)),
       "reset" + flow + " reason=dropped refused=start"},
      {frame_of(10, with_length("a")), "unreliable seq=5 1 message, 1 byte", 7},
      {frame_of(11, with_length("ab")), "datagram seq=5 1 message, 2 bytes", 53},
      {frame_of(12, little(1, 8)), "datagram_probe seq=5", 50000},
      {frame_of(13, little(1, 8) + little(2, 8) + little(3, 8) + little(0x0404, 8) + little(0, 10)),
       "remote" + flow + " reply offset=2 value=3 fault=no_right 0 of 0 bytes"},
      {frame_of(14, little(0x030103, 4) + little(12, 2) + "abcd"),
       "fragment" + flow + " 2/3 of more, 4 of 12 bytes"},
      {group_frame(1, with_length("ab") + with_length("c")),
       group + "packed" + place + " (2 messages, 3 bytes)", 7400},
      {group_frame(8, member_entry(Cause::none) + "%s"), group + "join" + place, 7400},
      {group_frame(14, member_entry(Cause::daemon_lost)),
       group + "refusal" + place + " cause=daemon_lost", 7400},
      {group_frame(15, rules + member_entry(Cause::none) + member_entry(Cause::left)),
       group + "view" + place, 7400},
      {group_frame(19, ""), group + "stranger" + place, 7400},
  };
}

std::string over_ethernet(unsigned type, const std::string& payload) {
  return big(0x020000000001, 6) + big(0x020000000002, 6) + big(type, 2) + payload;
}

std::string addresses_for(unsigned port) {
  return big(0xc0000202, 4) + big(0xc0000201, 4) + big(port, 2) + big(port, 2);
}

/// These have 0 for their checksums.
std::string over_udp(const std::string& bytes, unsigned port) {
  return over_ethernet(0x0800, big(0x4500, 2) + big(28 + bytes.size(), 2) + big(0, 4) +
                                   big(0x40110000, 4) + addresses_for(port) +
                                   big(8 + bytes.size(), 2) + big(0, 2) + bytes);
}

std::string over_raw(const std::string& bytes, unsigned port) {
  return over_ethernet(0x88b5, big(0, 4) + addresses_for(port) + big(bytes.size(), 2) + bytes);
}

/// In the older format, which is shorter to write.
class Pcap {
 public:
  void add(const std::string& frame, std::size_t snap_length = SIZE_MAX) {
    const std::string kept = frame.substr(0, snap_length);
    bytes_ += little(0, 8) + little(kept.size(), 4) + little(frame.size(), 4) + kept;
  }
  [[nodiscard]] const std::string& bytes() const noexcept { return bytes_; }

 private:
  std::string bytes_ =
      little(0xa1b2c3d4, 4) + little(0x40002, 4) + little(0, 8) + little(65535, 4) + little(1, 4);
};

TEST_CASE("the dissector decodes every type on any port, however short the snap length",
          "[capture]") {
  const std::vector<Sample> samples = one_of_each();
  Pcap file;
  for (const Sample& sample : samples) file.add(over_udp(sample.bytes, sample.port));
  file.add(over_raw(samples[0].bytes, 7000));
  file.add(over_udp("this is no frame of Pollux's", 50001));
  for (const Sample& sample : samples) {
    for (const auto wrap : {over_udp, over_raw}) {
      const std::string whole = wrap(sample.bytes, sample.port);
      for (std::size_t kept = 14; kept < whole.size(); ++kept) file.add(whole, kept);
    }
  }

  const auto frames = dissect(file.bytes(),
                              "pollux.type pollux.ack_delay pollux.group.entry.host "
                              "pollux.group.name pollux.group.rules.order pollux_raw.crc_good");

  REQUIRE(frames.size() > samples.size() + 2);
  for (std::size_t i = 0; i < samples.size(); ++i) {
    CHECK(frames[i].at(kInfo) == fmt::format("{0} → {0} {1}", samples[i].port, samples[i].info));
  }
  CHECK_THAT(frames[samples.size()].at(kInfo), Catch::EndsWith("3 bytes [Wrong CRC]"));
  CHECK(frames[samples.size() + 1].at("pollux.type").empty());
  CHECK(values_of(frames, kMalformed).empty());
  CHECK(values_of(frames, "pollux.type").size() == 14);
  CHECK(values_of(frames, "pollux.ack_delay") == std::set<std::string>{"192"});
  CHECK(values_of(frames, "pollux.group.entry.host") == std::set<std::string>{"192.0.2.2"});
  CHECK(values_of(frames, "pollux.group.name").contains("%s"));
  CHECK(values_of(frames, "pollux.group.rules.order") == std::set<std::string>{"1"});
}

TEST_CASE("the dissector marks malformed frames, and no damage makes Lua fail", "[capture]") {
  const std::vector<Sample> malformed{
      {frame_of(5, "").substr(0, 19), "too short"},
      {frame_of(6, little(0, 47)), "too short"},
      {frame_of(15, ""), "unknown type"},
      {frame_of(0x11, with_length("")), "unknown version"},
      {frame_of(1, little(4, 2) + "abc"), "a message is longer than its frame"},
      {frame_of(2, little(2, 8) + with_length("abc")), "wrong length"},
      {frame_of(14, little(0x030303, 4) + little(12, 2) + "abcd"), "it is no part of a frame"},
      {group_frame(20, ""), "unknown kind of group message"}};
  Pcap file;
  file.add(over_udp(frame_of(5, little(0, 8)), 7400));
  for (const Sample& sample : malformed) file.add(over_udp(sample.bytes, 7400));
  for (const Sample& sample : one_of_each()) {
    for (std::size_t at = 0; at < sample.bytes.size(); ++at) {
      std::string damaged = sample.bytes;
      damaged[at] = static_cast<char>(~damaged[at]);
      file.add(over_udp(damaged, sample.port));
      file.add(over_raw(sample.bytes.substr(0, at), sample.port));
    }
  }

  const auto frames = dissect(file.bytes(), "");

  REQUIRE(frames.size() > malformed.size());
  for (std::size_t i = 0; i < malformed.size(); ++i) {
    CHECK_THAT(frames[i + 1].at(kInfo), Catch::EndsWith("[Malformed: " + malformed[i].info + "]"));
    CHECK_FALSE(frames[i + 1].at(kMalformed).empty());
  }
}

}  // namespace
}  // namespace pollux::test
