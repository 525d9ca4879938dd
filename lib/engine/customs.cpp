#include "engine/customs.hpp"

#include <cstddef>
#include <optional>
#include <utility>

#include <pollux/sender.hpp>

namespace pollux::engine {
namespace {

constexpr const char* kCutShort = "a request in its ring is cut short";
constexpr const char* kForeignMemory = "a request in its ring names memory that is not its own";
constexpr const char* kSenseless = "a request in its ring makes no sense";

/// Takes a `T` from the front of `rest`, unless it is short or has a `bool` that is neither.
template <class T, std::size_t... kFlagsAt>
std::optional<T> take_part(Bytes& rest) noexcept {
  if (rest.size() < sizeof(T) || ((rest[kFlagsAt] > std::byte{1}) || ...)) return std::nullopt;
  const auto part = load<T>(rest.data());
  rest = rest.subspan(sizeof(T));
  return part;
}

const char* offence_in_packed(Bytes packed, std::uint32_t messages,
                              const Endpoint& endpoint) noexcept {
  const bool sound = packed.size() <= endpoint.channel().facts().frame_payload && messages != 0 &&
                     transport::count_packed(packed) == messages;
  return sound ? nullptr : "the messages in its ring do not add up to their record";
}

const char* offence_in_slices(Bytes slices, const Endpoint& endpoint,
                              const bulk::Regions& regions) noexcept {
  if (slices.size() > kMaxSlices * sizeof(channel::SliceName)) return kSenseless;
  const channel::Arena& arena = endpoint.channel().arena();
  while (!slices.empty()) {
    const auto slice = take_part<channel::SliceName>(slices);
    if (!slice) return kCutShort;
    // One that has closed fails the send, as in a launched engine.
    const bulk::Region* const region = regions.find(slice->key);
    const std::size_t size = region != nullptr ? region->size : arena.largest_block();
    if ((region != nullptr && !arena.contains(region->block.data())) || slice->offset > size ||
        slice->size > size - slice->offset) {
      return kForeignMemory;
    }
  }
  return nullptr;
}

const char* offence_in_large(bool remote, Bytes rest, const Endpoint& endpoint,
                             const bulk::Regions& regions) noexcept {
  using Kind = channel::Access::Kind;
  const auto extent = take_part<channel::Extent>(rest);
  if (!extent) return kCutShort;
  if (!endpoint.channel().arena().is_sound(*extent)) return kForeignMemory;
  if (endpoint.member() != nullptr && (remote || !rest.empty())) return kSenseless;
  if (!remote) {
    const bool is_empty = extent->size == 0 && rest.empty();
    return is_empty || endpoint.options.mode == Mode::unreliable
               ? kSenseless
               : offence_in_slices(rest, endpoint, regions);
  }
  const auto access = take_part<channel::Access, offsetof(channel::Access, notice)>(rest);
  if (!access) return kCutShort;
  const std::size_t slices = access->kind == Kind::get ? sizeof(channel::SliceName) : 0;
  if (access->kind > Kind::fetch_add ||
      (access->kind != Kind::put && (extent->size != 0 || rest.size() != slices)))
    return kSenseless;
  return offence_in_slices(rest, endpoint, regions);
}

}  // namespace

const char* offence_in(channel::Request kind, Bytes body, const Endpoint& endpoint,
                       const bulk::Regions& regions) noexcept {
  using channel::Note;
  using channel::Request;
  const auto target = take_part<channel::Target>(body);
  if (!target) return kCutShort;
  const bool is_member = endpoint.member() != nullptr;
  if (kind > Request::barrier) return kSenseless;
  if (kind == Request::barrier) return is_member ? nullptr : kSenseless;
  if (kind == Request::post) {
    const auto extent = take_part<channel::Extent>(body);
    return extent && endpoint.channel().arena().is_sound(*extent) ? nullptr : kForeignMemory;
  }
  if (target->host == Ipv4::any || target->port == 0) return kSenseless;
  if (kind == Request::watch || kind == Request::unwatch) return is_member ? kSenseless : nullptr;
  if (std::to_underlying(target->account) >= endpoint.channel().facts().accounts)
    return kForeignMemory;
  if (kind == Request::packed) return offence_in_packed(body, target->messages, endpoint);

  const auto note =
      take_part<Note, offsetof(Note, notify), offsetof(Note, confirm), offsetof(Note, copied)>(
          body);
  if (!note) return kCutShort;
  if (target->messages != 1 || (note->confirm && !note->notify)) return kSenseless;
  return kind == Request::noted
             ? offence_in_packed(body, 1, endpoint)
             : offence_in_large(kind == Request::remote, body, endpoint, regions);
}

}  // namespace pollux::engine
