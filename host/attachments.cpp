#include "host/attachments.h"

#include <limits>
#include <vector>

#include "host/script_host.h"
#include "kobject/copier.h"
#include "kobject/native_function.h"

namespace koine {
namespace {

class Handle final : public KObject {
 public:
  Handle(const std::shared_ptr<Attachments>& owner, Attachments::Number number)
      : KObject("koine", "Handle", {}), owner_(owner), number_(number) {}

  std::optional<Value> get(const Value& key, Access, Pass pass) override {
    if (key != "cancel") return std::nullopt;
    const auto cancel = [owner = owner_, number = number_](const Call&) {
      if (const auto attachments = owner.lock()) attachments->end(number);
      return Value();
    };
    return pass_on(native_function("cancel", cancel), pass);
  }

  std::vector<Value> keys() override { return {"cancel"}; }

 private:
  std::weak_ptr<Attachments> owner_;
  Attachments::Number number_;
};

}  // namespace

Ref make_handle(const std::shared_ptr<Attachments>& owner, Attachments::Number number) {
  return std::make_shared<Handle>(owner, number);
}

Attachments::Attachments(ScriptHost& host, std::weak_ptr<HostedWorkspace> workspace)
    : workspace_(std::move(workspace)),
      limit_(host.settings().most_attachments),
      jobs_(std::make_shared<Jobs>(host.threads(), workspace_)) {}

std::shared_ptr<OwnerActivity> Attachments::new_activity() const {
  const auto workspace = workspace_.lock();
  return workspace ? std::make_shared<OwnerActivity>(calls_, workspace, workspace->root()) : nullptr;
}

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
