#include "store/store.h"

#include "kobject/observe/mirror.h"
#include "store/edits.h"

namespace koine {
namespace {

/// A holder that ends in good order releases its job, so this is only for one whose process has died.
constexpr std::chrono::seconds lone_job_lease{6};

}  // namespace

Store::Store(const Ref& registry, Transient transient)
    : root_(std::static_pointer_cast<Node>(registry)), transient_(std::move(transient)) {}

Records::ByName Store::list(const std::string& kind) {
  const std::lock_guard lock(records_mutex_);
  return records_[kind];
}

void Store::put(const std::string& kind, const std::string& name, const Value& data) {
  change_record(kind, name, &data);
}

bool Store::erase(const std::string& kind, const std::string& name) { return change_record(kind, name, nullptr); }

void Store::forget(const std::string& kind, const std::string& name) { change_record(kind, name, nullptr); }

void Store::follow(const std::string& kind, Follower follower) {
  const std::lock_guard lock(records_mutex_);
  for (const auto& [name, data] : records_[kind]) follower(name, &data);
  followers_.emplace(kind, std::move(follower));
}

bool Store::change_record(const std::string& kind, const std::string& name, const Value* data) {
  std::unique_lock lock(records_mutex_);
  ByName& named = records_[kind];
  const bool was_there = named.contains(name);
  if (data == nullptr && !was_there) return false;
  keep_record(kind, name, data);
  if (data != nullptr) {
    named[name] = *data;
  } else {
    named.erase(name);
  }
  const auto followed = followers_.find(kind);
  const Follower* const follower = followed != followers_.end() ? &followed->second : nullptr;
  lock.unlock();
  if (follower != nullptr) (*follower)(name, data);
  return was_there;
}

Records::ByKind Store::all_records() {
  const std::lock_guard lock(records_mutex_);
  return records_;
}

void Store::restore_records(ByKind records) {
  const std::lock_guard lock(records_mutex_);
  records_ = std::move(records);
}

std::optional<std::vector<Revision>> Store::changes(const Path&, std::uint64_t, std::uint64_t) { return std::nullopt; }

void Store::fill(const Slot& data) {
  transact(*root_->tree(), [&](Transaction& edits) { stored::fill_empty(edits, *root_, *data.node, transient_); });
}

bool Store::claim_job(const std::string& name, const std::string& holder) {
  const auto now = Clock::now();
  const std::lock_guard lock(jobs_mutex_);
  JobClaim& claim = jobs_[name];
  if (claim.holder != holder && now < claim.until) return false;
  claim = {.holder = holder, .until = now + lone_job_lease};
  return true;
}

void Store::release_job(const std::string& name, const std::string& holder) {
  const std::lock_guard lock(jobs_mutex_);
  if (const auto found = jobs_.find(name); found != jobs_.end() && found->second.holder == holder) jobs_.erase(found);
}

}  // namespace koine
