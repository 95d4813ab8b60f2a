#include "host/threads/script_threads.h"

#include <optional>
#include <thread>

#include "host/threads/task_thread.h"
#include "host/threads/threads.h"

namespace koine {
namespace {

/// Longer than a few of Ruby's time slices, since a substitute is slower to enter it.
constexpr std::chrono::milliseconds patience{400};

/// Set on a substitute.
thread_local std::optional<TaskThread>* own_partner = nullptr;

}  // namespace

void ScriptThreads::start(const Task& body) {
  Engine* const supplier = threads_.supplier();
  if (supplier == nullptr) return std::thread(body).detach();
  const std::lock_guard lock(mutex_);
  supplier->start_thread([this, body, asked = awaited_.insert(Clock::now())] {
    {
      const std::lock_guard lock(mutex_);
      awaited_.erase(asked);
    }
    body();
  });
}

bool ScriptThreads::is_stalled() const {
  const std::lock_guard lock(mutex_);
  return !awaited_.empty() && Clock::now() - *awaited_.begin() > patience;
}

void ScriptThreads::insist(const std::function<void(const Task&)>& ask, Task task) {
  const auto offer = std::make_shared<Offer>(std::move(task));
  ask([offer] {
    if (!offer->taken.exchange(true)) std::exchange(offer->task, nullptr)();
  });
  watch(offer);
}

void ScriptThreads::watch(const std::shared_ptr<Offer>& offer) {
  if (offer->taken) return;
  if (is_stalled()) return substitute(offer);
  threads_.timers().after(patience / 4, [this, offer] { watch(offer); });
}

void ScriptThreads::substitute(const std::shared_ptr<Offer>& offer) {
  // A thread that has been a substitute may be one again, with another partner.
  threads_.plain_workers().run([this, offer] {
    if (offer->taken.exchange(true)) return;
    std::optional<TaskThread> partner;
    own_partner = &partner;
    threads_.plain_workers().exempt(1);
    std::exchange(offer->task, nullptr)();
    threads_.forget_thread();
    threads_.plain_workers().exempt(-1);
    own_partner = nullptr;
  });
}

TaskThread* ScriptThreads::partner() {
  if (own_partner == nullptr) return nullptr;
  if (!*own_partner) own_partner->emplace(threads_);
  return &own_partner->value();
}

}  // namespace koine
