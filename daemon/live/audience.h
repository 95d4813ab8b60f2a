#pragma once

#include <algorithm>
#include <boost/container/flat_set.hpp>
#include <span>

#include "daemon/session/link.h"

namespace koine {

/// The subscriptions that get the same messages, in the order of their addresses. Each has `take` and `prefetch`.
template <class Member>
using Audience = boost::container::flat_set<Member*>;

template <class Member, class Message>
void tell_audience(const Audience<Member>& audience, const Message& message) {
  const Flush flush = audience.size() < 64 ? Flush::soon : Flush::among_many;
  for (std::span<Member* const> left = audience.sequence(); !left.empty();) {
    // Most of the time goes in waiting for their memory, and the locks in `take` would make those waits one by one.
    const auto next = left.first(std::min<std::size_t>(left.size(), 32));
    for (const Member* member : next) member->prefetch();
    for (Member* member : next) member->take(message, flush);
    left = left.subspan(next.size());
  }
}

}  // namespace koine
