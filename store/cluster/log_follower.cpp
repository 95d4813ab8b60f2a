#include "store/cluster/log_follower.h"

#include <algorithm>
#include <thread>

#include "kobject/log.h"

namespace koine {
namespace {

using namespace std::chrono_literals;

/// A quiet log is looked at this often, since one that was emptied under its readers tells them nothing.
constexpr auto longest_block = 1000ms;
constexpr auto patience_in_step = longest_block + 3s;
constexpr auto patience_behind = 30s;
constexpr auto rest_in_trouble = 100ms;
constexpr std::size_t most_recent_entries = std::size_t{1} << 18U;
/// About what Valkey needs for an entry, besides its data.
constexpr std::size_t bytes_per_entry = 64;
/// A snapshot is due once the log has grown by this part of what is kept, and nodes ask four times as often.
constexpr std::size_t snapshots_per_kept_log = 2;
constexpr std::size_t questions_per_kept_log = 4 * snapshots_per_kept_log;

}  // namespace

LogFollower::LogFollower(LogKeys& keys, Valkey& reader, LogState& state, std::size_t kept_bytes,
                         std::function<void()> hear)
    : keys_(keys), reader_(reader), state_(state), kept_bytes_(kept_bytes), hear_(std::move(hear)) {}

void LogFollower::start(const std::function<void()>& meanwhile) {
  std::thread([this] { keep_following(); }).detach();
  std::unique_lock lock(mutex_);
  while (!progress_.wait_for(lock, rest_in_trouble, [this] { return standing_.trouble.empty() || refusal_; })) {
    lock.unlock();
    meanwhile();
    lock.lock();
  }
  if (refusal_) throw Error(*refusal_);
  std::thread([this] { keep_trimming(); }).detach();
}

LogFollower::Standing LogFollower::standing() const {
  const std::lock_guard lock(mutex_);
  return standing_;
}

bool LogFollower::await(std::uint64_t number, Clock::time_point until) {
  if (number_ >= number) return true;
  std::unique_lock lock(mutex_);
  progress_.wait_until(lock, until, [&] { return number_ >= number || !standing_.trouble.empty(); });
  return number_ >= number;
}

void LogFollower::keep_following() {
  for (;;) {
    try {
      follow_a_while();
    } catch (...) {
      const Error error = current_error();
      if (recent_.empty() && error.fault() != Fault::unavailable) {
        const std::lock_guard lock(mutex_);
        refusal_ = error;
      }
      if (std::exchange(last_logged_, error.what()) != error.what()) {
        log(LogLevel::error,
            (recent_.empty() ? "waiting for the cluster's state: " : "writes are refused for now: ") + last_logged_);
      }
      set_trouble(error.what());
      std::this_thread::sleep_for(rest_in_trouble);
    }
  }
}

void LogFollower::follow_a_while() {
  const LogHead head = agree();
  if (number_ < head.position.number) {
    const Halt halt = read(head.position.number);
    if (halt == Halt::fork) return abandon_own_history(head);
    if (number_ < head.position.number) return skip_ahead(head);
  }
  {
    const std::lock_guard lock(mutex_);
    standing_.settled_at = Clock::now() + head.settling;
  }
  if (!std::exchange(last_logged_, {}).empty()) log(LogLevel::info, "this node follows the cluster's log again");
  set_trouble({});
  read(std::nullopt);
}

LogHead LogFollower::agree() {
  for (;;) {
    const std::optional<LogHead> head = keys_.inspect();
    const LogPosition own = standing().position;
    const bool is_other_cluster = head && head->position.origin != own.origin;
    if (!head || (is_other_cluster && head->position.number == 0 && own.number != 0)) {
      seed(head);
    } else if (is_other_cluster && own.number == 0) {
      load(keys_.fetch_snapshot(head->snapshot_bytes), {});
    } else if (is_other_cluster) {
      // Either may be the one that matters, so neither is given up.
      throw Error(
          Fault::unavailable,
          "Valkey now holds another cluster of this name, with other data. Take a backup of this node if its data "
          "is wanted, and then restart it");
    } else if (head->position.number > own.number || head->position.stamp == own.stamp) {
      return *head;
    } else {
      const std::uint64_t ahead = own.number - head->position.number;
      const bool is_own_past =
          ahead >= recent_.size() || recent_[recent_.size() - 1 - ahead].stamp == head->position.stamp;
      is_own_past ? seed(head) : abandon_own_history(*head);
    }
  }
}

void LogFollower::seed(const std::optional<LogHead>& head) {
  LogSnapshot snapshot{.position = standing().position, .data = {}};
  if (recent_.empty()) snapshot.position.origin = snapshot.position.stamp = random_stamp();
  if (snapshot.position.number != 0) set_trouble("Valkey has lost writes, which this node is putting back");
  {
    const std::lock_guard applying(applying_);
    snapshot.data = state_.save();
  }
  if (!keys_.seed(snapshot, head ? std::optional(head->position.stamp) : std::nullopt) || snapshot.position.number == 0)
    return;
  log(LogLevel::error, "Valkey came back with " + std::to_string(head ? head->position.number : 0) + " of the " +
                           std::to_string(snapshot.position.number) +
                           " entries that this node has applied, so this node has put its state back");
}

void LogFollower::load(const LogSnapshot& snapshot, std::span<const LogEntry> later) {
  const std::lock_guard applying(applying_);
  begun_ = snapshot.position.number + later.size();
  state_.load(snapshot.data, later);
  recent_ = {{.stamp = snapshot.position.stamp, .bytes = 0}};
  {
    const std::lock_guard lock(mutex_);
    standing_.position = snapshot.position;
    number_ = snapshot.position.number;
  }
  for (const LogEntry& entry : later) advance(entry);
  progress_.notify_all();
}

void LogFollower::skip_ahead(const LogHead& head) {
  const LogSnapshot snapshot = keys_.fetch_snapshot(head.snapshot_bytes);
  if (snapshot.position.origin != head.position.origin || snapshot.position.number <= number_) {
    throw Error(Fault::unavailable, "the cluster's log lacks entry " + std::to_string(number_ + 1));
  }
  log(LogLevel::warn,
      "this node has fallen behind the cluster's log and loads a snapshot, so it misses the events in " +
          std::to_string(snapshot.position.number - number_) + " entries");
  load(snapshot, {});
}

/// Other nodes may have been told of writes that came after the loss, so Valkey's history is the one that goes on.
void LogFollower::abandon_own_history(const LogHead& head) {
  set_trouble("Valkey has lost writes that this node has applied, and has taken others since");
  const LogSnapshot snapshot = keys_.fetch_snapshot(head.snapshot_bytes);
  std::vector<LogEntry> later;
  for (LogPosition reached = snapshot.position; reached.number < head.position.number;) {
    auto entries =
        LogKeys::entries_in(reader_.run(keys_.read_after(reached.number, {}), Clock::now() + patience_behind));
    if (entries.empty() || entries.front().before != reached.stamp) {
      throw Error(Fault::unavailable, "the cluster's log lacks entry " + std::to_string(reached.number + 1));
    }
    reached.number = entries.back().number;
    reached.stamp = entries.back().stamp;
    std::ranges::move(entries, std::back_inserter(later));
  }
  if (snapshot.position.origin != head.position.origin) return;
  log(LogLevel::error,
      "writes are lost: Valkey came back without the latest of the " + std::to_string(number_) +
          " entries that this node had applied, and has taken others since. This node now shows what Valkey has");
  load(snapshot, later);
}

LogFollower::Halt LogFollower::read(std::optional<std::uint64_t> target) {
  const auto ended = std::make_shared<std::promise<Halt>>();
  auto halt = ended->get_future();
  read_next(target, ended);
  return halt.get();
}

/// Entries are applied on the connection's own thread, which saves every write a wake-up.
void LogFollower::read_next(std::optional<std::uint64_t> target, const std::shared_ptr<std::promise<Halt>>& ended) {
  const auto go_on = [this, target, ended](Valkey::Answer answer) {
    try {
      if (const auto* failure = std::get_if<ValkeyFailure>(&answer)) throw Error(Fault::unavailable, failure->cause);
      if (const auto halt = take(LogKeys::entries_in(std::get<ValkeyReply>(std::move(answer)))))
        return ended->set_value(*halt);
      if (target && number_ >= *target) return ended->set_value(Halt::no_more);
      read_next(target, ended);
    } catch (...) {
      ended->set_exception(std::current_exception());
    }
  };
  reader_.send(keys_.read_after(number_, target ? std::nullopt : std::optional(longest_block)),
               Clock::now() + (target ? patience_behind : patience_in_step), go_on);
}

std::optional<LogFollower::Halt> LogFollower::take(std::span<const LogEntry> entries) {
  if (entries.empty()) return Halt::no_more;
  const std::lock_guard applying(applying_);
  for (const LogEntry& entry : entries) {
    if (entry.number != number_ + 1) return Halt::gap;
    if (entry.before != recent_.back().stamp) return Halt::fork;
    begun_ = entry.number;
    try {
      state_.apply(entry.stamp, entry.data);
    } catch (...) {
      throw Error(Fault::invalid, "entry " + std::to_string(entry.number) +
                                      " of the cluster's log cannot be applied: " + current_error().what());
    }
    advance(entry);
  }
  progress_.notify_all();
  return std::nullopt;
}

void LogFollower::advance(const LogEntry& entry) {
  recent_.push_back({.stamp = entry.stamp, .bytes = entry.data.size() + bytes_per_entry});
  if (recent_.size() > most_recent_entries) recent_.pop_front();
  const std::lock_guard lock(mutex_);
  number_ = standing_.position.number = entry.number;
  standing_.position.stamp = entry.stamp;
  growth_ += recent_.back().bytes;
  if (growth_ > kept_bytes_ / questions_per_kept_log) grown_.notify_one();
}

void LogFollower::set_trouble(const std::string& cause) {
  {
    const std::lock_guard lock(mutex_);
    if (standing_.trouble == cause) return;
    if (standing_.trouble.empty()) standing_.troubled_since = Clock::now();
    standing_.trouble = cause;
  }
  hear_();
  progress_.notify_all();
}

void LogFollower::keep_trimming() {
  for (;;) {
    {
      std::unique_lock lock(mutex_);
      grown_.wait(lock, [this] { return growth_ > kept_bytes_ / questions_per_kept_log; });
      growth_ = 0;
    }
    try {
      if (keys_.claim_snapshot(kept_bytes_ / snapshots_per_kept_log)) trim();
    } catch (...) {
      log(LogLevel::warn, std::string("the cluster's log was not trimmed: ") + current_error().what());
    }
  }
}

void LogFollower::trim() {
  std::unique_lock applying(applying_);
  const LogSnapshot snapshot{.position = standing().position, .data = state_.save()};
  std::uint64_t first_kept = snapshot.position.number + 1;
  std::size_t bytes = 0;
  for (auto entry = recent_.rbegin(); entry + 1 != recent_.rend() && (bytes += entry->bytes) <= kept_bytes_; ++entry)
    --first_kept;
  applying.unlock();
  keys_.publish(snapshot, first_kept);
}

}  // namespace koine
