#include "channel/survey_file.hpp"

#include <cstring>

#include "base/bytes.hpp"
#include "base/mapping.hpp"
#include "base/memory_file.hpp"
#include "channel/disclose.hpp"

namespace pollux::channel {
namespace {

/// The three lists follow.
struct SurveyHead {
  Counters counters;
  std::size_t mbufs;
  std::size_t mbufs_in_use;
  std::size_t port_letters;
  std::size_t endpoints;
  std::size_t peers;
  Ipv4 address;
  std::uint32_t partial;
};

std::array<Bytes, 3> lists_of(const Survey& survey) noexcept {
  return {as_bytes(survey.port), std::as_bytes(std::span{survey.endpoints}),
          std::as_bytes(std::span{survey.peers})};
}

template <class List>
const std::byte* read_list(const std::byte* from, std::size_t count, List& list) {
  list.resize(count);
  const std::span bytes = std::as_writable_bytes(std::span{list});
  copy_bytes(bytes.data(), {from, bytes.size()});
  return from + bytes.size();
}

}  // namespace

std::size_t size_of(const Survey& survey) noexcept {
  return sizeof(SurveyHead) + total_size(lists_of(survey));
}

Descriptor write_survey(const Survey& survey) {
  Descriptor file = make_memory_file(size_of(survey));
  const Mapping memory{size_of(survey), file};
  const SurveyHead head{
      survey.counters,         survey.mbufs,        survey.mbufs_in_use, survey.port.size(),
      survey.endpoints.size(), survey.peers.size(), survey.address,      survey.partial ? 1U : 0U};
  std::byte* next = disclose_each(disclose(memory.data(), head), survey.port);
  next = disclose_each(next, survey.endpoints);
  disclose_each(next, survey.peers);
  return file;
}

Survey read_survey(const Descriptor& file, std::size_t size) {
  const Mapping memory{size, file};
  const auto head = load<SurveyHead>(memory.data());
  Survey survey{.address = head.address,
                .counters = head.counters,
                .mbufs = head.mbufs,
                .mbufs_in_use = head.mbufs_in_use,
                .partial = head.partial != 0};
  const std::byte* next = read_list(memory.data() + sizeof head, head.port_letters, survey.port);
  next = read_list(next, head.endpoints, survey.endpoints);
  read_list(next, head.peers, survey.peers);
  return survey;
}

}  // namespace pollux::channel
