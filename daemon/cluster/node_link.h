#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>

#include "daemon/cluster/context.h"
#include "daemon/cluster/parcel.h"
#include "daemon/session/link.h"
#include "peer/channel.h"

namespace koine::cluster {

/// Parcels between two nodes, on a peer channel. Thread-safe: any lock may be held, but for `serve`.
class NodeLink final : public std::enable_shared_from_this<NodeLink>, peer::Channel::Transfer {
 public:
  /// Gets the parcels one at a time and in order, with no lock held. What it throws closes the link.
  using Receiver = std::function<void(Topic, FieldReader&)>;

  explicit NodeLink(Context& context) : context_(context) {}

  /// Reads and writes until it is closed, at either end.
  void serve(std::shared_ptr<Wire> wire, Receiver receiver);
  /// Never waits. What comes before `serve` is kept for that. `rest` is one more field.
  void send(Topic topic, const Fields& fields, std::string_view rest = {});
  /// Once in every beat. False where the other side has been silent for a lease.
  bool beat();
  void close();

  [[nodiscard]] bool has_heard() const { return has_heard_; }
  [[nodiscard]] std::size_t undelivered() const;
  /// Null where another thread reads it directly already.
  std::unique_ptr<DirectRead> read_directly();

 private:
  class DirectReader;

  ssize_t read(std::span<char> buffer) override;
  ssize_t write(std::string_view bytes) override;
  [[nodiscard]] bool was_given_up_meanwhile();
  void catch_up(std::uint64_t position);

  Context& context_;
  std::mutex starting_;
  std::string early_;
  bool is_closed_ = false;
  // These two are fixed once it is up.
  std::shared_ptr<Wire> wire_;
  std::optional<peer::Channel> channel_;
  std::atomic<bool> is_up_ = false;

  std::atomic<bool> has_heard_ = false;
  std::atomic<int> silent_beats_ = 0;
  std::atomic<bool> is_read_directly_ = false;
  // For the thread that reads.
  Clock::time_point last_read_ = Clock::now();
  std::uint64_t missed_position_ = 0;
};

}  // namespace koine::cluster
