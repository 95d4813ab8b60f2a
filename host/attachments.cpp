#include "host/attachments.h"

#include <limits>
#include <vector>

#include "host/script_host.h"

namespace koine {

Attachments::Attachments(ScriptHost& host, std::weak_ptr<HostedWorkspace> workspace)
    : limit_(host.settings().most_attachments), jobs_(std::make_shared<Jobs>(host.threads(), std::move(workspace))) {}

Attachments::Number Attachments::add(const std::function<Ending(Number)>& start) {
  std::unique_lock lock(mutex_);
  if (endings_.size() >= limit_) {
    throw Error::past_limit("number of observers, listeners and jobs in this workspace", limit_, "max-handles");
  }
  const Number number = ++made_;
  if (!closed_) endings_.emplace_hint(endings_.end(), number, nullptr);
  lock.unlock();

  Ending ending;
  try {
    ending = start(number);
  } catch (...) {
    end(number);
    throw;
  }
  lock.lock();
  if (const auto place = endings_.find(number); place != endings_.end()) std::swap(place->second, ending);
  lock.unlock();
  if (ending) ending();
  return number;
}

void Attachments::keep(const Ref& object) {
  const std::lock_guard lock(mutex_);
  if (!closed_) kept_.insert(object);
}

void Attachments::end_between(Number first, Number last) {
  std::vector<Ending> due;
  std::unique_lock lock(mutex_);
  for (auto next = endings_.upper_bound(first); next != endings_.end() && next->first <= last;
       next = endings_.erase(next)) {
    if (next->second) due.push_back(std::move(next->second));
  }
  lock.unlock();
  for (const Ending& ending : due) ending();
}

void Attachments::begin_closing() {
  set_paused(true);
  closed_ = true;
}

void Attachments::close() {
  begin_closing();
  std::unique_lock lock(mutex_);
  const auto dropped = std::move(kept_);
  lock.unlock();
  end_between(0, std::numeric_limits<Number>::max());
  // The queue lets go of its cancelled jobs only by passing over them.
  jobs_->set_paused(false);
}

void Attachments::set_paused(bool paused) {
  if (closed_) return;
  paused_ = paused;
  jobs_->set_paused(paused);
}

}  // namespace koine
