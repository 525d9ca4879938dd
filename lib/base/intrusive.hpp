#pragma once

#include <boost/intrusive/list.hpp>
#include <boost/intrusive/slist.hpp>

namespace pollux {

/// A base for what stands in one `Queue` at a time.
using QueueHook =
    boost::intrusive::slist_base_hook<boost::intrusive::link_mode<boost::intrusive::normal_link>>;

/// Boost's `empty` and `is_linked` allow for every kind of list at once, and so test twice.
template <class Container>
struct Quick : Container {
  [[nodiscard]] bool empty() const noexcept { return this->begin() == this->end(); }
};

/// First in, first out, of objects that live elsewhere.
template <class T>
using Queue = Quick<
    boost::intrusive::slist<T, boost::intrusive::linear<true>, boost::intrusive::cache_last<true>,
                            boost::intrusive::constant_time_size<false>>>;

/// A member for what may stand in a `List`. It leaves the list when it is destroyed.
struct ListHook : boost::intrusive::list_member_hook<
                      boost::intrusive::link_mode<boost::intrusive::auto_unlink>> {
  [[nodiscard]] bool is_linked() const noexcept {  // NOLINT(*-shadowing-base-method): as above.
    return hooktags::node_traits::get_next(this_ptr()) != nullptr;
  }
};

template <class T, ListHook T::* Hook>
using List = Quick<boost::intrusive::list<T, boost::intrusive::member_hook<T, ListHook, Hook>,
                                          boost::intrusive::constant_time_size<false>>>;

/// Removes and returns the first of a `Queue` or `List` that is not empty.
template <class Container>
auto& take_front(Container& container) noexcept {
  auto& first = container.front();
  container.pop_front();
  return first;
}

}  // namespace pollux
