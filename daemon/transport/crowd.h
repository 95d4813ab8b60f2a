#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

#include "daemon/transport/socket_set.h"
#include "kobject/activity.h"

namespace koine {

class Threads;

/// One link's record in crowds, which keeps it out while it would hold the others up.
class CrowdStanding {
 public:
  [[nodiscard]] bool may_join() const { return Clock::now() >= barred_until_; }
  /// False where it has used up its time.
  bool count_visit(Clock::duration taken);
  /// For longer each time, unless it has had many quick visits since the last.
  void bar();
  /// Whether it has had a visit since this was last asked.
  bool take_liveliness() { return std::exchange(is_lively_, false); }
  void note_joining() { is_lively_ = true; }

 private:
  Clock::duration overtime_{};
  Clock::time_point barred_until_;
  std::uint16_t visits_ = 0;
  std::uint8_t bars_ = 0;
  bool is_lively_ = false;
};

/// Many clients with quick requests, all read and run by one script worker, its leader. A thread for each would spend
/// more on waking than on the work. Where a request runs long, the leader stays with it and another thread takes the
/// rest over. Thread-safe, and never destroyed.
class Crowd {
 public:
  explicit Crowd(Threads& threads) : threads_(threads) {}

  // Under the link's lock.
  /// False where no thread is free to lead.
  bool add(int socket, std::shared_ptr<SocketLink> link);
  void remove(int socket);
  /// If the leader is running that link's request, it is left to that, and another thread leads.
  void relieve_from(const SocketLink& link);

  [[nodiscard]] std::size_t size() const { return members_.size(); }

 private:
  using Lock = std::unique_lock<std::mutex>;

  bool find_leader(const Lock& lock);
  void lead(std::uint64_t term);
  void begin_visit(const Lock& lock, SocketLink* link);
  // Each is false where this thread leads no longer.
  /// Gives the time that each took.
  bool visit(std::uint64_t term, const SocketSet::Links& links, std::vector<Clock::duration>& times);
  bool end_visit(const Lock& lock, std::uint64_t term, Clock::duration taken);
  bool dismiss_the_silent();

  void look_for_stall();
  void count_delay(const Lock& lock, Clock::duration delay);
  void disperse_soon();
  void replace_leader(const Lock& lock);
  void give_up_leader(const Lock& lock);

  Threads& threads_;
  SocketSet members_;

  std::mutex mutex_;
  bool has_leader_ = false;
  /// Changes with the leader.
  std::uint64_t term_ = 0;
  /// The leader holds it. Empty between visits, and null while the leader waits for engines on its own account.
  std::optional<SocketLink*> visited_;
  std::uint64_t visits_ = 0;
  /// As of the last look. Empty while no other is due.
  std::optional<std::uint64_t> visits_seen_;
  /// Each delay of the members moves this on, so it tells how much they have had of late.
  Clock::time_point recovered_at_;
};

}  // namespace koine
