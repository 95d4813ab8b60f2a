#include "store/cluster/shared_log.h"

#include <algorithm>
#include <thread>

#include "kobject/log.h"

namespace koine {
namespace {

using namespace std::chrono_literals;

constexpr Clock::duration rest_between_attempts = 20ms;
constexpr auto rest_between_probes = 200ms;
/// A write gives up this much before its request does, so that the client learns what became of it.
constexpr Clock::duration longest_margin = 500ms;
/// With less time than this a write says nothing about Valkey, and ends with its request.
constexpr Clock::duration shortest_trial = 100ms;
/// The connection knows whether it has sent a command, so it is the first to give up.
constexpr auto lead_of_connection = 10ms;
constexpr std::size_t least_bytes_per_ms = 5000;
/// Valkey's own limit on one argument.
constexpr std::size_t largest_entry = std::size_t{512} << 20U;
constexpr const char* replicas_patience_ms = "1000";
constexpr std::chrono::milliseconds shortest_job_lease = 3s;

/// Scripts see a ForeignError, which unlike a refusal reaches the client as itself if they let it pass.
Error store_unavailable(std::string message, bool may_have_happened) {
  return Error(ErrorDetail{.message = std::move(message),
                           .language = "koine",
                           .type = "StoreUnavailable",
                           .thrown = Value::map({{"may_have_happened", may_have_happened}}),
                           .may_have_happened = may_have_happened});
}

Error write_failure(const ValkeyFailure& failure) {
  const char* const fate = failure.may_have_run ? "; the write may have happened" : "; the write has not happened";
  return store_unavailable(failure.cause + fate, failure.may_have_run);
}

/// False, with no rest, where that would leave no time for another attempt.
bool rest_before(Clock::time_point until) {
  const auto end = Clock::now() + rest_between_attempts;
  if (end + lead_of_connection >= until) return false;
  Signal().wait(end);
  return true;
}

}  // namespace

SharedLog::SharedLog(const ClusterStoreSettings& settings, LogState& state,
                     std::function<void(const std::string&)> report)
    : settings_(settings),
      state_(state),
      report_(std::move(report)),
      writer_(Valkey::connect(settings.valkey)),
      reader_(Valkey::connect(settings.valkey)),
      keys_(*writer_, settings.name, settings.node),
      follower_(keys_, *reader_, *this, settings.log_bytes, [this] { this->report(); }) {}

void SharedLog::start(const std::function<void()>& meanwhile) {
  follower_.start(meanwhile);
  std::thread([this] { keep_probing(); }).detach();
}

Clock::time_point SharedLog::deadline_for(std::size_t bytes) const {
  const auto now = Clock::now();
  const Clock::time_point usual = now + settings_.write_time + std::chrono::milliseconds(bytes / least_bytes_per_ms);
  const Activity* const activity = Activity::current();
  const auto deadline = activity != nullptr ? activity->deadline() : std::nullopt;
  if (!deadline || *deadline <= now) return usual;
  const auto early = *deadline - std::min((*deadline - now) / 4, longest_margin);
  if (early >= usual) return usual;
  return follower_.standing().trouble.empty() ? std::max(early, now + shortest_trial) : early;
}

std::optional<std::string> SharedLog::await_log(Clock::time_point until) {
  for (;;) {
    const auto standing = follower_.standing();
    const auto now = Clock::now();
    if (standing.trouble.empty() && now >= standing.settled_at) return std::nullopt;
    if (standing.trouble.empty() && !rest_before(until)) return "Valkey has only just come back";
    // A short absence is waited out. In a long one, each write would hold up the reads behind it.
    if (!standing.trouble.empty() && (now > standing.troubled_since + settings_.write_time || !rest_before(until)))
      return standing.trouble;
  }
}

void SharedLog::append(const std::string& data, FunctionRef<void(Stamp)> apply_own) {
  if (data.size() > largest_entry) {
    throw Error(Fault::limit, "a write in a cluster takes at most " + std::to_string(largest_entry) + " bytes");
  }
  const auto until = deadline_for(data.size());
  for (bool is_first = true;; is_first = false) {
    if (auto trouble = await_log(until)) throw write_failure({.cause = std::move(*trouble)});
    const auto pending = std::make_shared<Pending>();
    pending->data = data;
    pending->until = until;
    pending->sends_script = !is_first;
    pending->apply_own.emplace(apply_own);
    const auto failure = attempt(pending);
    if (!failure) return;
    if (!failure->may_have_run && (is_first || rest_before(until)) && Clock::now() + lead_of_connection < until)
      continue;
    set_write_trouble(failure->cause);
    throw write_failure(*failure);
  }
}

std::optional<ValkeyFailure> SharedLog::attempt(const PendingRef& pending) {
  const auto has_succeeded = [&] { return pending->is_applied && (settings_.replicas == 0 || pending->is_confirmed); };
  // With no replicas to count, an entry whose answer was lost may still be seen in the log.
  const auto has_failed = [&] {
    return pending->failure && (!pending->failure->may_have_run || settings_.replicas != 0);
  };
  Lock lock(mutex_);
  pending_.emplace(pending->stamp, pending);
  unsent_.push_back(pending);
  flush(lock);
  for (bool has_time = true; has_time && !has_succeeded() && !has_failed();) {
    lock.unlock();
    try {
      has_time = pending->news.wait(pending->until);
    } catch (...) {
      lock.lock();
      withdraw(lock, *pending);
      throw;
    }
    lock.lock();
  }
  const bool is_unsent = std::ranges::count(unsent_, pending) != 0;
  withdraw(lock, *pending);
  if (!has_succeeded()) {
    const char* const cause =
        is_unsent || pending->is_applied ? "Valkey's replicas do not answer in time" : "Valkey does not answer in time";
    ValkeyFailure failure = pending->failure.value_or(ValkeyFailure{.cause = cause, .may_have_run = !is_unsent});
    failure.may_have_run = failure.may_have_run || pending->is_applied;
    return failure;
  }
  if (write_trouble_.empty()) return std::nullopt;
  lock.unlock();
  set_write_trouble({});
  return std::nullopt;
}

void SharedLog::withdraw(Lock& lock, Pending& pending) {
  pending_.erase(pending.stamp);
  std::erase_if(unsent_, [&](const PendingRef& other) { return other.get() == &pending; });
  applied_.wait(lock, [&] { return !pending.is_applying; });
}

void SharedLog::post(std::string data) {
  const auto pending = std::make_shared<Pending>();
  pending->data = std::move(data);
  pending->until = Clock::now() + settings_.write_time;
  const Lock lock(mutex_);
  unsent_.push_back(pending);
  flush(lock);
}

void SharedLog::flush(const Lock&) {
  if (is_confirming_ || unsent_.empty()) return;
  const LogPosition seen = follower_.standing().position;
  std::vector<PendingRef> batch = std::exchange(unsent_, {});
  Clock::time_point latest;
  for (const PendingRef& pending : batch) {
    const auto hear = [this, pending](Valkey::Answer answer) {
      auto* const failure = std::get_if<ValkeyFailure>(&answer);
      if (failure == nullptr) return;
      const Lock lock(mutex_);
      if (!pending->failure) pending->failure = std::move(*failure);
      pending->news.notify();
    };
    latest = std::max(latest, pending->until - lead_of_connection);
    writer_->send(keys_.append(seen, ++sequence_, pending->stamp, std::move(pending->data), pending->sends_script),
                  pending->until - lead_of_connection, hear);
  }
  if (settings_.replicas == 0) return;
  is_confirming_ = true;
  writer_->send({"WAIT", std::to_string(settings_.replicas), replicas_patience_ms}, latest,
                [this, batch = std::move(batch)](const Valkey::Answer& answer) { confirm(batch, answer); });
}

void SharedLog::confirm(const std::vector<PendingRef>& batch, const Valkey::Answer& answer) {
  const auto* const reply = std::get_if<ValkeyReply>(&answer);
  const Lock lock(mutex_);
  for (const PendingRef& pending : batch) {
    // A `WAIT` speaks only of its own connection's commands, which those that failed may not be.
    if (pending->failure) continue;
    pending->is_confirmed = reply != nullptr && reply->integer >= settings_.replicas;
    if (reply != nullptr && !pending->is_confirmed) {
      pending->failure = {
          .cause = "only " + std::to_string(reply->integer) + " of Valkey's replicas answer (setting cluster-replicas)",
          .may_have_run = true};
    }
    if (pending->is_applied || pending->failure) pending->news.notify();
  }
  is_confirming_ = false;
  flush(lock);
}

void SharedLog::apply(Stamp stamp, std::string_view data) {
  Lock lock(mutex_);
  const auto found = pending_.find(stamp);
  const PendingRef own = found != pending_.end() ? found->second : nullptr;
  if (own) own->is_applying = true;
  lock.unlock();
  // An entry with no data only shows that Valkey takes writes.
  if (!own) return data.empty() ? void() : state_.apply(stamp, data);

  const auto end = [&](bool is_applied) {
    lock.lock();
    own->is_applying = false;
    own->is_applied = is_applied;
    lock.unlock();
    applied_.notify_all();
  };
  try {
    (*own->apply_own)(stamp);
  } catch (...) {
    end(false);
    throw;
  }
  end(true);
  own->news.notify();
}

Valkey::Answer SharedLog::ask(Valkey::Command command, Clock::time_point until) {
  struct Awaited {
    Signal done;
    Valkey::Answer answer;
  };
  const auto awaited = std::make_shared<Awaited>();
  writer_->send(std::move(command), until, [awaited](Valkey::Answer answer) {
    awaited->answer = std::move(answer);
    awaited->done.notify();
  });
  if (!awaited->done.wait(until + lead_of_connection)) return ValkeyFailure{.cause = "Valkey does not answer in time"};
  return std::move(awaited->answer);
}

std::optional<std::string> SharedLog::try_reaching_head(Clock::time_point until) {
  const LogPosition own = follower_.standing().position;
  const Valkey::Answer answer = ask(keys_.ask_position(), until);
  if (const auto* failure = std::get_if<ValkeyFailure>(&answer)) return failure->cause;
  const LogPosition head = LogKeys::position_in(std::get<ValkeyReply>(answer));
  if (head.origin != own.origin || head.number < own.number || (head.number == own.number && head.stamp != own.stamp)) {
    return "Valkey lacks writes that this node has applied";
  }
  if (!follower_.await(head.number, until)) return "this node is behind the cluster's log";
  return std::nullopt;
}

void SharedLog::catch_up() {
  const auto until = deadline_for(0);
  std::optional<std::string> cause = await_log(until);
  while (!cause) {
    cause = try_reaching_head(until);
    if (!cause) return;
    if (rest_before(until)) cause = await_log(until);
  }
  throw store_unavailable(*cause + "; what this node shows may be out of date", false);
}

bool SharedLog::try_catch_up(Clock::duration patience) {
  return follower_.standing().trouble.empty() && !try_reaching_head(Clock::now() + patience);
}

bool SharedLog::claim_job(const std::string& name, const std::string& holder) {
  if (!follower_.standing().trouble.empty()) return false;
  const auto lease = std::max(settings_.lease_time, shortest_job_lease);
  const Valkey::Answer answer = ask(keys_.claim_job(name, holder, lease), Clock::now() + shortest_job_lease / 2);
  const auto* const reply = std::get_if<ValkeyReply>(&answer);
  return reply != nullptr && reply->integer == 1;
}

void SharedLog::release_job(const std::string& name, const std::string& holder) {
  writer_->send(keys_.release_job(name, holder), Clock::now() + settings_.write_time, [](const Valkey::Answer&) {});
}

void SharedLog::set_write_trouble(std::string cause) {
  {
    const Lock lock(mutex_);
    if (cause.empty() != write_trouble_.empty()) {
      log(cause.empty() ? LogLevel::info : LogLevel::error,
          cause.empty() ? "Valkey takes writes again" : "a write failed: " + cause);
    }
    write_trouble_ = std::move(cause);
  }
  write_failed_.notify_one();
  report();
}

void SharedLog::report() {
  const Lock lock(mutex_);
  const std::string trouble = follower_.standing().trouble;
  report_(trouble.empty() ? write_trouble_ : trouble);
}

/// A node that is called unhealthy gets no more writes from a load balancer, so it must find out by itself.
void SharedLog::keep_probing() {
  for (;;) {
    {
      Lock lock(mutex_);
      write_failed_.wait(lock, [this] { return !write_trouble_.empty(); });
    }
    std::this_thread::sleep_for(rest_between_probes);
    try {
      append({}, [](Stamp) {});
    } catch (const Error& error) {
      log(LogLevel::trace, error.what());
    }
  }
}

}  // namespace koine
