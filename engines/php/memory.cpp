#include "engines/php/memory.h"

#include <algorithm>
#include <vector>

#include "engines/common/release_queue.h"
#include "engines/common/watchdog.h"
#include "engines/php/errors.h"
#include "engines/php/fatal.h"
#include "engines/php/template.h"
#include "kobject/log.h"

namespace koine::php {
namespace {

auto& releases = *new ReleaseQueue<Release>;
/// Guarded by PHP's lock.
auto& when_idle = *new std::vector<Release>;

/// Most releases run no script, and never start the watch.
struct Budget {
  std::shared_ptr<Activity> activity = std::make_shared<Activity>();
  std::optional<BudgetWatch> watch;
};

Budget* unstarted = nullptr;

void log_failure(InPhp& php, const Release& release) {
  try {
    release(php);
    php.check();
  } catch (...) {
    if (!is_broken()) log(LogLevel::warn, "while PHP let go of an object: " + current_error().report());
  }
}

}  // namespace

void queue_release(Release release) { releases.add(std::move(release)); }

void release_soon(Release release) {
  queue_release(std::move(release));
  try_in_php(nullptr, [](InPhp& php) {
    if (!php.is_outermost()) run_releases(php);
  });
}

void release_when_idle(Release release) { when_idle.push_back(std::move(release)); }

bool has_releases(bool idle) { return !releases.empty() || (idle && !when_idle.empty()); }

void run_releases(InPhp& php) {
  Budget budget;
  const ActivityFrame activity_frame(budget.activity);
  Budget* const outer = std::exchange(unstarted, &budget);
  while (has_releases(php.is_outermost()) && !is_broken()) {
    std::vector<Release> due = releases.take();
    if (php.is_outermost()) std::ranges::move(std::exchange(when_idle, {}), std::back_inserter(due));
    for (Release& release : due) {
      // A fatal error must not jump over the ActivityFrame and the watch above.
      if (is_broken()) {
        queue_release(std::move(release));
      } else {
        survives([&] { log_failure(php, release); });
      }
    }
  }
  unstarted = outer;
}

void note_script_running() {
  if (unstarted == nullptr || is_template()) return;
  const auto report = [](std::string_view what, std::chrono::milliseconds) {
    return Error(Fault::timeout, std::string(what));
  };
  Budget& budget = *std::exchange(unstarted, nullptr);
  budget.watch.emplace(budget.activity, "a PHP destructor ran for longer than a background job may", report);
}

}  // namespace koine::php
