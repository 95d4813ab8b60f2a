#include "daemon/jobs/detached_jobs.h"

#include <algorithm>

#include "daemon/access/grant.h"
#include "daemon/jobs/detached_job.h"
#include "daemon/session/connection.h"
#include "daemon/session/request_activity.h"
#include "daemon/session/services.h"
#include "daemon/session/workspace_queue.h"

namespace koine {
namespace {

/// One guest's unfinished jobs get no more than this part of each limit.
constexpr std::size_t guests_part = 4;

bool is_seen_by(const DetachedJob& job, const WorkspaceOwner& asker) {
  return !asker.is_guest() || job.owner() == asker;
}

}  // namespace

std::string DetachedJobs::start(const Request& asked) {
  const Limits& limits = services_.settings.limits;
  std::shared_ptr<RequestActivity> request;
  std::string id;
  {
    const Lock lock(mutex_);
    const WorkspaceOwner& owner = asked.queue()->owner();
    const Usage room = spare(lock, owner);
    if (room.jobs == 0) throw no_room("number of unfinished jobs", owner, limits.jobs, "max-jobs");
    if (asked.bytes() > room.bytes)
      throw no_room("size of the unfinished jobs", owner, limits.job_bytes, "max-job-bytes");
    id = services_.instance + "-job-" + std::to_string(++jobs_ever_);
    auto job = std::make_shared<DetachedJob>(*this, id, asked);
    request = job->make_request(asked);
    const auto row = by_id_[id] = rows_.insert(rows_.end(), {.job = std::move(job)});
    ++unfinished_[owner].jobs;
    weigh(lock, *row, asked.bytes(), 0);
    ++services_.unfinished_jobs;
    ++services_.unanswered;
    forget_excess(lock);
  }
  if (const auto& grant = asked.connection().admission().grant) {
    grant->on_end(request, [weak = std::weak_ptr(request)](const Error& reason) {
      if (const auto alive = weak.lock()) alive->abort(reason);
    });
  }
  request->start();
  return id;
}

Error DetachedJobs::no_room(std::string_view subject, const WorkspaceOwner& owner, std::size_t limit,
                            std::string setting) {
  if (owner.is_guest()) setting += ", of which one token may have a quarter";
  return Error::past_limit(subject, limit, setting);
}

std::shared_ptr<DetachedJob> DetachedJobs::find(const WorkspaceOwner& asker, std::string_view id) const {
  const Lock lock(mutex_);
  const auto found = by_id_.find(id);
  if (found != by_id_.end() && is_seen_by(*found->second->job, asker)) return found->second->job;
  const char* const cause = id.starts_with(services_.instance) ? "it has been forgotten, or is another token's"
                                                               : "this run of the daemon did not start it";
  throw Error(Fault::not_found, "there is no job " + to_text(id.substr(0, 200)) + ": " + cause);
}

std::vector<std::shared_ptr<DetachedJob>> DetachedJobs::all(const WorkspaceOwner& asker) const {
  std::vector<std::shared_ptr<DetachedJob>> jobs;
  const Lock lock(mutex_);
  for (const Row& row : rows_) {
    if (is_seen_by(*row.job, asker)) jobs.push_back(row.job);
  }
  return jobs;
}

DetachedJobs::Usage DetachedJobs::spare(const Lock&, const WorkspaceOwner& owner) const {
  const Limits& limits = services_.settings.limits;
  const Usage left{.jobs = limits.jobs - services_.unfinished_jobs, .bytes = limits.job_bytes - unfinished_bytes_};
  if (!owner.is_guest()) return left;
  const auto found = unfinished_.find(owner);
  const Usage own = found != unfinished_.end() ? found->second : Usage();
  return {.jobs = std::min(left.jobs, std::max<std::size_t>(limits.jobs / guests_part, 1) - own.jobs),
          .bytes = std::min(left.bytes, (limits.job_bytes / guests_part) - own.bytes)};
}

void DetachedJobs::weigh(const Lock&, Row& row, std::size_t own_bytes, std::size_t output_bytes) {
  const std::size_t before = std::exchange(row.own_bytes, own_bytes) + std::exchange(row.output_bytes, output_bytes);
  bytes_ = bytes_ - before + own_bytes + output_bytes;
  if (row.has_finished) return;
  for (std::size_t* sum : {&unfinished_bytes_, &unfinished_.at(row.job->owner()).bytes}) {
    *sum = *sum - before + own_bytes + output_bytes;
  }
}

void DetachedJobs::fit_output(const DetachedJob& job, Transcript& transcript) {
  const Lock lock(mutex_);
  Row& row = *by_id_.at(job.id());
  transcript.trim(row.output_bytes + spare(lock, job.owner()).bytes);
  weigh(lock, row, row.own_bytes, transcript.weight());
  forget_excess(lock);
}

bool DetachedJobs::fit_outcome(const DetachedJob& job, std::size_t outcome_bytes, Transcript& transcript) {
  const Lock lock(mutex_);
  Row& row = *by_id_.at(job.id());
  weigh(lock, row, 0, 0);
  const std::size_t room = spare(lock, job.owner()).bytes;
  const bool fits = outcome_bytes <= room;
  const std::size_t own_bytes = fits ? outcome_bytes : 0;
  transcript.trim(room - own_bytes);
  // While it still counts as unfinished, so that the room is made at others' cost.
  weigh(lock, row, own_bytes, transcript.weight());
  forget_excess(lock);
  row.has_finished = true;
  Usage& owners = unfinished_.at(job.owner());
  for (std::size_t* sum : {&unfinished_bytes_, &owners.bytes}) *sum -= row.own_bytes + row.output_bytes;
  if (--owners.jobs == 0) unfinished_.erase(job.owner());
  --services_.unfinished_jobs;
  --services_.unanswered;

  // A longer wait would overflow the clock.
  constexpr std::int64_t longest_ms = std::int64_t{1} << 40;
  const std::chrono::milliseconds keep(std::min(services_.settings.waits.job_keep, longest_ms));
  row.expiry = services_.threads.timers().after(keep, [this, id = job.id()] {
    const Lock lock(mutex_);
    if (const auto found = by_id_.find(id); found != by_id_.end()) forget(lock, found->second);
  });
  return fits;
}

void DetachedJobs::forget_excess(const Lock& lock) {
  const Limits& limits = services_.settings.limits;
  while (rows_.size() > limits.jobs || bytes_ > limits.job_bytes) {
    // The owner that keeps the most loses its oldest, so that no guest can push the others' results out.
    std::map<WorkspaceOwner, std::size_t> kept;
    for (const Row& row : rows_) {
      if (row.has_finished) kept[row.job->owner()] += bytes_ > limits.job_bytes ? row.own_bytes + row.output_bytes : 1;
    }
    const WorkspaceOwner& owner = std::ranges::max_element(kept, {}, [](const auto& one) { return one.second; })->first;
    forget(lock,
           std::ranges::find_if(rows_, [&](const Row& row) { return row.has_finished && row.job->owner() == owner; }));
  }
}

void DetachedJobs::forget(const Lock& lock, Rows::iterator row) {
  if (row->expiry) services_.threads.timers().cancel(*row->expiry);
  weigh(lock, *row, 0, 0);
  by_id_.erase(row->job->id());
  rows_.erase(row);
}

}  // namespace koine
