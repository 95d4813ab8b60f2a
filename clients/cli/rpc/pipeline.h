#pragma once

#include <deque>
#include <functional>
#include <string_view>

#include "clients/cli/rpc/client.h"

namespace koine::cli {

/// Keeps a bounded number of requests under way, and hands their results over in order. Throws as Client does.
class Pipeline {
 public:
  using Receiver = std::function<void(Json result)>;

  Pipeline(Client& client, Deadline deadline) : client_(client), deadline_(deadline) {}

  /// Where enough are under way, it first waits for the oldest.
  void add(std::string_view method, const Json& params, Receiver receiver = nullptr) {
    if (pending_.size() == width) take_oldest();
    pending_.push_back({client_.start(method, params, deadline_), std::move(receiver)});
  }

  void drain() {
    while (!pending_.empty()) take_oldest();
  }

 private:
  struct Pending {
    int id;
    Receiver receiver;
  };

  static constexpr std::size_t width = 16;

  void take_oldest() {
    const Pending oldest = std::move(pending_.front());
    pending_.pop_front();
    Json result = client_.result_of(oldest.id, deadline_);
    if (oldest.receiver) oldest.receiver(std::move(result));
  }

  Client& client_;
  Deadline deadline_;
  std::deque<Pending> pending_;
};

}  // namespace koine::cli
