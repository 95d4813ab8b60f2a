#include "daemon/live/change_subscription.h"

#include <algorithm>
#include <array>
#include <limits>

#include "daemon/session/connection.h"
#include "daemon/session/prefetch.h"
#include "daemon/session/request_activity.h"
#include "daemon/session/services.h"

namespace koine {
namespace {

/// As a multiple of the time that it took, so that reading a large value again and again holds up no writer.
constexpr int rest_after_catching_up = 4;
constexpr std::chrono::seconds longest_wait_for_log{2};

/// It stays far below the limit on unsent bytes, so that a slow watcher's own requests still run.
std::size_t allowed_backlog(const Limits& limits, const Notifier& notifier) {
  return std::min({std::size_t{8} << 20U, limits.unsent_bytes / 2, notifier.share_of_room()});
}

}  // namespace

ChangeSubscription::ChangeSubscription(Services& services, Feeds& feeds, Notifier notifier, const Ref& root,
                                       const Path& path)
    : services_(services),
      feeds_(feeds),
      notifier_(std::move(notifier)),
      feed_(feeds.acquire(root, path)),
      most_backlog_(allowed_backlog(services.settings.limits, notifier_)) {}

std::vector<Entry> ChangeSubscription::begin(std::optional<std::string_view> since) {
  const bool is_of_cluster = since && feed_->names_shared_commit(*since);
  // Else the client could be given a value that is older than its own copy.
  if (is_of_cluster) services_.store.try_catch_up(longest_wait_for_log);
  const std::uint64_t joined_after = feed_->add(*this);
  // The handles in the client's copy went with its last connection.
  if (const auto missed = since ? feed_->since(*since, joined_after) : std::nullopt; missed && feed_->is_plain()) {
    const Lock lock(mutex_);
    held_.insert(held_.begin(), missed->begin(), missed->end());
    return {{"cursor", *since}, {"resumed", true}};
  }
  Mirror::Snapshot snapshot = feed_->snapshot();
  if (snapshot.hooked && notifier_.is_scoped()) {
    throw Error(Fault::denied, "a scoped token cannot follow a path into a script's object");
  }
  const auto rebuilt = is_of_cluster ? feed_->rebuild_since(*since, snapshot) : std::nullopt;
  const Lock lock(mutex_);
  told_ = snapshot.revision;
  if (rebuilt) {
    held_.insert(held_.begin(), rebuilt->begin(), rebuilt->end());
    return {{"cursor", *since}, {"resumed", true}};
  }
  return {{"cursor", feed_->cursor(snapshot.revision, snapshot.commit)}, {"value", std::move(snapshot.value)}};
}

void ChangeSubscription::open() { release_held(Lock(mutex_)); }

void ChangeSubscription::end(Cleanup cleanup) {
  feed_->remove(*this);
  {
    const Lock lock(mutex_);
    state_ = State::ended;
  }
  if (!feeds_.release(feed_)) return;
  if (cleanup == Cleanup::now) return feed_->stop();
  services_.threads.plain_workers().run([feed = feed_] { feed->stop(); });
}

void ChangeSubscription::take(const UpdateRef& update, Flush flush) {
  const Lock lock(mutex_);
  // What is being held was measured against the allowance of its time.
  if (state_ == State::flowing) {
    most_backlog_ = allowed_backlog(services_.settings.limits, notifier_);
    pass_on(lock, *update, flush);
  }
  if (state_ == State::holding) {
    held_bytes_ += update->notice.bytes();
    if (held_bytes_ <= most_backlog_) held_.push_back(update);
  }
  if (state_ != State::flowing) catch_up_before_own_reply(lock);
}

void ChangeSubscription::prefetch() const {
  prefetch_objects(*this);
  notifier_.prefetch();
}

void ChangeSubscription::pass_on(const Lock& lock, const Update& update, Flush flush) {
  if (update.number <= told_) return;
  const bool is_hidden = withheld_ || update.skipped || (update.hooked && notifier_.is_scoped());
  if (is_hidden || !notifier_.send(update.notice, most_backlog_, flush)) fall_behind(lock);
}

void ChangeSubscription::release_held(const Lock& lock) {
  if (state_ != State::holding) return;
  state_ = State::flowing;
  for (const UpdateRef& update : std::exchange(held_, {})) {
    if (state_ == State::flowing) pass_on(lock, *update);
  }
  if (std::exchange(held_bytes_, 0) > most_backlog_ && state_ == State::flowing) fall_behind(lock);
}

void ChangeSubscription::fall_behind(const Lock&) {
  state_ = State::behind;
  const auto catch_up_elsewhere = [self = shared_from_this(), rested_at = rested_at_] {
    self->services_.threads.timers().at(
        rested_at, [self] { self->services_.threads.plain_workers().run([self] { self->catch_up(); }); });
  };
  if (!notifier_.connection().when_drained(most_backlog_ / 8, catch_up_elsewhere)) catch_up_elsewhere();
}

void ChangeSubscription::catch_up_before_own_reply(const Lock&) {
  RequestActivity* const writer = RequestActivity::current();
  if (writer == nullptr || &writer->request().connection() != &notifier_.connection()) return;
  writer->before_reply(this, [self = shared_from_this()] { self->catch_up(); });
}

void ChangeSubscription::catch_up() {
  const std::lock_guard one_at_a_time(catching_up_);
  {
    const Lock lock(mutex_);
    if (state_ != State::behind) return;
    state_ = State::holding;
  }
  try {
    const auto start = Clock::now();
    Mirror::Snapshot snapshot = feed_->snapshot();
    const bool withholds = snapshot.hooked && notifier_.is_scoped();
    const std::array whole{PatchStep{.old = Value(), .value = withholds ? Value() : std::move(snapshot.value)}};
    const Notice notice = Notice::change(withholds ? "" : feed_->cursor(snapshot.revision, snapshot.commit), whole);

    const Lock lock(mutex_);
    if (state_ == State::ended) return;
    if (!withholds || !withheld_) notifier_.send(notice, std::numeric_limits<std::size_t>::max());
    withheld_ = withholds;
    rested_at_ = Clock::now() + rest_after_catching_up * (Clock::now() - start);
    told_ = snapshot.revision;
    release_held(lock);
  } catch (...) {
    notifier_.drop_client("what it observes cannot be read: " + current_error().report());
  }
}

}  // namespace koine
