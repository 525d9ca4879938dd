#pragma once

#include <cstddef>
#include <cstdint>
#include <ctime>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <pollux/address.hpp>
#include <pollux/buffer.hpp>

// What the sender and the receivers tell each other. Whatever decodes throws `Error` on bad bytes.

namespace pollux::cast {

inline constexpr std::size_t kBlockBytes = std::size_t{256} << 10U;
/// A file costs a receiver a sync, so this bounds the time from one report to the next.
inline constexpr std::size_t kBlockRecords = 96;
/// How far the sender may be ahead of a receiver's disk. It bounds the memory of both.
inline constexpr std::uint64_t kWindowBlocks = 32;
/// Each level holds descriptors open, of which a process usually gets 1,024.
inline constexpr std::size_t kMaxDepth = 256;

/// The first byte of a message. A change of layout takes new numbers.
enum class Type : std::uint8_t { announcement = 0xc1, block, cancellation, report };

[[nodiscard]] bool has_type(Bytes message, Type type) noexcept;

struct Totals {
  std::uint64_t files = 0;
  std::uint64_t bytes = 0;
};

/// The first message to the group.
struct Announcement {
  std::string name;
  Totals totals;
  std::uint16_t report_port = 0;
  /// Any other member has come too late.
  std::vector<Peer> receivers;

  [[nodiscard]] std::string encode() const;
  [[nodiscard]] static Announcement decode(Bytes message);
};

/// The last message to the group, if the sender gives up.
struct Cancellation {
  std::string reason;

  [[nodiscard]] std::string encode() const;
  [[nodiscard]] static Cancellation decode(Bytes message);
};

/// From a receiver to the sender alone.
struct Report {
  enum class State : std::uint8_t { working, done, failed };

  Peer member;
  State state = State::working;
  /// Written so far.
  std::uint64_t blocks = 0;
  std::uint64_t bytes = 0;
  std::string reason;

  [[nodiscard]] std::string encode() const;
  [[nodiscard]] static Report decode(Bytes message);
};

/// One step of a depth-first walk. A name is that of an entry of the open folder, never a path.
struct Record {
  enum class Kind : std::uint8_t {
    open_folder,   ///< With `name`.
    close_folder,  ///< With `mode` and `modified`.
    open_file,     ///< With `name`.
    content,       ///< With `data`.
    close_file,    ///< With `mode` and `modified`.
    link,          ///< With `name`, `modified`, and its target as `data`.
    end,
  };

  Kind kind = Kind::end;
  std::string_view name;
  Bytes data;
  std::uint16_t mode = 0;
  timespec modified{};
};

/// Packs records into blocks. A block's hash is seeded with the one before, and so covers every
/// name and byte so far, in order.
class Packer {
 public:
  /// Lends `kBlockBytes` until the next `Ship`.
  using Allocate = std::function<std::span<std::byte>()>;
  using Ship = std::function<void(std::size_t bytes_used)>;
  /// Fills the front of its argument, and returns how many bytes that was.
  using Fill = std::function<std::size_t(std::span<std::byte>)>;

  Packer(Allocate allocate, Ship ship);

  /// `end` ships the last block.
  void add(const Record& record);
  /// Adds a `content` record that is made in place, and returns its size.
  std::size_t add_content(const Fill& fill);

 private:
  /// Returns the space for a record's name and data, which is `bytes` or more.
  std::span<std::byte> make_room(std::size_t bytes);
  /// Puts the header in front of a name and data that are in place.
  void commit(const Record& record);
  void ship();

  Allocate allocate_;
  Ship ship_;
  std::span<std::byte> block_;
  std::size_t used_ = 0;
  std::size_t records_ = 0;
  std::uint64_t hash_ = 0;
};

class Unpacker {
 public:
  /// Checks the hash before it returns any record. They point into `block`.
  [[nodiscard]] std::vector<Record> unpack(Bytes block);

 private:
  std::uint64_t hash_ = 0;
};

}  // namespace pollux::cast
