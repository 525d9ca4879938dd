#include "matching.hpp"

#include <algorithm>
#include <utility>

namespace pollux::fabric {

void PostedReceives::add(const Pattern& pattern, const Receive& receive) {
  index_lone();
  if (receives_.empty()) {
    lone_.emplace(pattern, receive);
  } else {
    index(pattern, receive);
  }
}

void PostedReceives::index_lone() {
  if (lone_) index(lone_->first, lone_->second);
  lone_.reset();
}

void PostedReceives::index(const Pattern& pattern, const Receive& receive) {
  receives_.emplace(Place{pattern, ++count_}, receive);
  ++shapes_[pattern.shape];
  if (!by_context_.empty()) by_context_.emplace(std::pair{receive.report.context, count_}, pattern);
}

std::optional<Receive> PostedReceives::take(Address source, std::uint64_t tag) {
  if (lone_ && Pattern::of(lone_->first.shape, source, tag) == lone_->first)
    return std::exchange(lone_, std::nullopt)->second;
  auto oldest = receives_.end();
  for (const auto& [shape, count] : shapes_) {
    const Pattern pattern = Pattern::of(shape, source, tag);
    const auto found = receives_.lower_bound({pattern});
    if (found == receives_.end() || found->first.pattern != pattern) continue;
    if (oldest == receives_.end() || found->first.age < oldest->first.age) oldest = found;
  }
  if (oldest == receives_.end()) return std::nullopt;
  return take(oldest);
}

Receive PostedReceives::take(Receives::iterator at) {
  const auto [place, receive] = *at;
  receives_.erase(at);
  if (const auto shape = shapes_.find(place.pattern.shape); --shape->second == 0)
    shapes_.erase(shape);
  if (!by_context_.empty()) by_context_.erase({receive.report.context, place.age});
  return receive;
}

std::optional<Receive> PostedReceives::take_by_context(void* context) {
  index_lone();
  if (by_context_.empty()) {
    for (const auto& [place, receive] : receives_)
      by_context_.emplace(std::pair{receive.report.context, place.age}, place.pattern);
  }
  const auto found = by_context_.lower_bound({context, 0});
  if (found == by_context_.end() || found->first.first != context) return std::nullopt;
  return take(receives_.find({found->second, found->first.second}));
}

std::vector<Receive> PostedReceives::take_all(Address source, bool and_any) {
  index_lone();
  std::vector<Receive> taken;
  for (auto at = receives_.begin(); at != receives_.end();) {
    const auto candidate = at++;
    const Pattern& pattern = candidate->first.pattern;
    if (pattern.shape.any_source ? and_any : pattern.source == source)
      taken.push_back(take(candidate));
  }
  return taken;
}

void UnexpectedMessages::add(Arrival arrival) {
  const Age age{++count_};
  for (const Shape shape : shapes_) index_.insert(place_of(shape, age, arrival));
  arrivals_.emplace_hint(arrivals_.end(), age, std::move(arrival));
}

std::optional<UnexpectedMessages::Age> UnexpectedMessages::find(const Pattern& pattern) {
  if (arrivals_.empty()) return std::nullopt;
  // Most are received in the order that they came.
  if (const auto& [age, oldest] = *arrivals_.begin();
      place_of(pattern.shape, age, oldest).pattern == pattern)
    return age;
  if (!std::ranges::contains(shapes_, pattern.shape)) index_by(pattern.shape);
  const auto found = index_.lower_bound({pattern});
  if (found == index_.end() || found->pattern != pattern) return std::nullopt;
  return Age{found->age};
}

void UnexpectedMessages::index_by(Shape shape) {
  if (shapes_.size() == kMostShapes) {
    std::erase_if(index_,
                  [this](const Place& place) { return place.pattern.shape == shapes_.front(); });
    shapes_.erase(shapes_.begin());
  }
  shapes_.push_back(shape);
  for (const auto& [age, arrival] : arrivals_) index_.insert(place_of(shape, age, arrival));
}

Arrival UnexpectedMessages::take(Age age) {
  Arrival arrival = std::move(arrivals_.extract(age).mapped());
  for (const Shape shape : shapes_) index_.erase(place_of(shape, age, arrival));
  if (arrivals_.empty()) shapes_.clear();
  return arrival;
}

}  // namespace pollux::fabric
