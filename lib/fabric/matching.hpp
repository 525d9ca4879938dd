#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "completion.hpp"
#include "partners.hpp"
#include "wire.hpp"

/// Matching takes a look-up for each shape of pattern in use, however many wait. MPI has four.
namespace pollux::fabric {

/// What a pattern leaves open.
struct Shape {
  friend bool operator==(const Shape&, const Shape&) = default;
  friend auto operator<=>(const Shape& left, const Shape& right) noexcept {
    return std::pair{left.ignored, left.any_source} <=> std::pair{right.ignored, right.any_source};
  }

  std::uint64_t ignored = 0;
  bool any_source = false;
};

/// The messages that a receive takes.
struct Pattern {
  friend auto operator<=>(const Pattern&, const Pattern&) = default;

  /// The one of its shape that takes a message.
  [[nodiscard]] static Pattern of(Shape shape, Address source, std::uint64_t tag) noexcept {
    return {tag & ~shape.ignored, shape.any_source ? Address{} : source, shape};
  }

  std::uint64_t tag = 0;
  Address source;
  Shape shape;
};

/// Among equal patterns, the oldest is first.
struct Place {
  friend auto operator<=>(const Place&, const Place&) = default;

  Pattern pattern;
  std::uint64_t age = 0;
};

struct Receive {
  std::span<std::byte> buffer;
  Report report;
};

/// Receives that wait for a message.
class PostedReceives {
 public:
  void add(const Pattern& pattern, const Receive& receive);
  /// The oldest that takes such a message.
  [[nodiscard]] std::optional<Receive> take(Address source, std::uint64_t tag);
  [[nodiscard]] std::optional<Receive> take_by_context(void* context);
  /// All that wait for `source` alone, and with `and_any` those that would take any source.
  [[nodiscard]] std::vector<Receive> take_all(Address source, bool and_any);

 private:
  using Receives = std::map<Place, Receive>;

  [[nodiscard]] Receive take(Receives::iterator at);
  void index(const Pattern& pattern, const Receive& receive);
  void index_lone();

  /// Mostly there is only one, and then it needs no index.
  std::optional<std::pair<Pattern, Receive>> lone_;
  Receives receives_;
  /// How many there are of each.
  std::map<Shape, std::size_t> shapes_;
  /// Made by the first cancellation, and then kept up for as long as any receive waits.
  std::map<std::pair<void*, std::uint64_t>, Pattern> by_context_;
  std::uint64_t count_ = 0;
};

/// A message, as it is before its receive.
struct Arrival {
  [[nodiscard]] bool is_offer() const noexcept { return head.kind == Kind::offer; }

  Partner* from = nullptr;
  Head head;
  /// An eager one has only its size here.
  Offer offer;
  /// An eager one's, while it is unexpected.
  std::vector<std::byte> bytes;
};

/// Messages that wait for a receive.
class UnexpectedMessages {
 public:
  enum class Age : std::uint64_t {};

  void add(Arrival arrival);
  /// The oldest that `pattern` takes.
  [[nodiscard]] std::optional<Age> find(const Pattern& pattern);
  [[nodiscard]] const Arrival& at(Age age) const { return arrivals_.at(age); }
  [[nodiscard]] Arrival take(Age age);

  template <class Visit>
  void for_each(Visit visit) {
    for (auto& [age, arrival] : arrivals_) visit(arrival);
  }

 private:
  /// Bounds the index of an application that has no end of shapes.
  static constexpr std::size_t kMostShapes = 8;

  [[nodiscard]] static Place place_of(Shape shape, Age age, const Arrival& arrival) noexcept {
    return {Pattern::of(shape, arrival.from->address, arrival.head.tag), std::to_underlying(age)};
  }
  void index_by(Shape shape);

  std::map<Age, Arrival> arrivals_;
  /// Those that have been asked for since there were no arrivals, and each arrival's place in each.
  std::vector<Shape> shapes_;
  std::set<Place> index_;
  std::uint64_t count_ = 0;
};

}  // namespace pollux::fabric
