#include "daemon/modules/pool.h"

#include <algorithm>

#include "daemon/isolation/isolated_workspace.h"
#include "daemon/modules/call_drain.h"
#include "daemon/process/settings.h"
#include "host/attachments.h"
#include "host/pending_activity.h"
#include "host/script_host.h"
#include "kobject/activity_frame.h"
#include "kobject/log.h"

namespace koine {
namespace {

using std::chrono::milliseconds;

milliseconds pause_after(int failures) {
  constexpr int most_doublings = 7;
  return failures == 0 ? milliseconds(0) : milliseconds(50 << std::min(failures - 1, most_doublings));
}

}  // namespace

struct Pool::Member {
  [[nodiscard]] std::size_t load() const { return calls + workspace->awaited_promises(); }

  std::shared_ptr<IsolatedWorkspace> workspace;
  Value names = Value::map();
  std::atomic<std::size_t> calls = 0;
  std::atomic<bool> was_used = false;
  /// How many before it ended with no call made.
  int failures = 0;
};

Pool::Use::Use(MemberRef member, Ref object) : member_(std::move(member)), object_(std::move(object)) {
  ++member_->calls;
  member_->was_used = true;
}

Pool::Use::~Use() { --member_->calls; }

Pool::Pool(ScriptHost& host, const Settings& settings, Templates& templates, ModuleSource source)
    : host_(host), settings_(settings), templates_(templates), source_(std::move(source)) {}

Value Pool::run(const MemberRef& member, Limit limit, std::function<Value()> step) const {
  // While it is pending, the process runs it on its main thread.
  const auto activity = std::make_shared<PendingActivity>(member->workspace, member->workspace->root());
  try {
    Value result = ModuleThread(host_.threads()).run(activity, limit, std::move(step));
    activity->conclude();
    return result;
  } catch (...) {
    activity->conclude();
    throw;
  }
}

void Pool::run_hook(const MemberRef& member, ModuleHook hook, Limit limit) const {
  if (const Ref function = find_hook(member->names, hook))
    run(member, limit, [function] { return call_hook(function); });
}

Pool::MemberRef Pool::hatch(Limit limit) {
  auto member = std::make_shared<Member>(LocalWorkspace::make<IsolatedWorkspace>(host_, settings_));
  member->workspace->attachments()->routes().join(loading_, [weak = std::weak_ptr(member->workspace)] {
    const auto alive = weak.lock();
    return !alive || alive->end();
  });
  member->workspace->on_end([pool = weak_from_this(), &threads = host_.threads()] {
    threads.plain_workers().run([pool] {
      if (const auto alive = pool.lock()) alive->replace_the_dead();
    });
  });
  try {
    member->names = run(member, limit, [self = shared_from_this(), workspace = member->workspace] {
      IsolatedWorkspace::Options options;
      if (!self->source_.template_name.empty()) options.process.template_name = self->source_.template_name;
      workspace->start(self->templates_, options);
      return run_top_level(self->source_, *self->code_, *workspace);
    });
  } catch (...) {
    member->workspace->close();
    throw;
  }
  return member;
}

void Pool::let_go(const MemberRef& member, Limit limit) const {
  const ActivityFrame shield(std::make_shared<Activity>());
  try {
    if (!member->workspace->end())
      run(member, limit, [workspace = member->workspace] { return workspace->finish(true, [] {}); });
  } catch (...) {
    log(LogLevel::warn,
        "a process of the module " + source_.name + " did not end cleanly: " + current_error().report());
  }
  member->workspace->close();
}

std::vector<Pool::MemberRef> Pool::members() {
  const Lock lock(mutex_);
  return members_;
}

Value Pool::fill(Limit limit) {
  if (!code_) code_ = read_script(source_.entry);
  std::vector<MemberRef> others;
  try {
    while (others.size() < source_.processes) others.push_back(hatch(limit));
  } catch (...) {
    for (const MemberRef& member : others) member->workspace->close();
    throw;
  }
  Value names = others.front()->names;
  Lock lock(mutex_);
  members_.swap(others);
  lock.unlock();
  for (const MemberRef& member : others) let_go(member, limit);
  return names;
}

void Pool::start(Limit limit) {
  for (const MemberRef& member : members()) run_hook(member, ModuleHook::start, limit);
  loading_->replaces_the_dead = true;
  for (const MemberRef& member : members()) member->workspace->attachments()->routes().start();
  Lock lock(mutex_);
  is_started_ = true;
  lock.unlock();
  replace_the_dead();
}

void Pool::stop(Limit limit) {
  Lock lock(mutex_);
  is_started_ = false;
  ++round_;
  wake_callers(lock);
  lock.unlock();
  std::exception_ptr failure;
  for (const MemberRef& member : members()) {
    try {
      run_hook(member, ModuleHook::stop, limit);
    } catch (...) {
      failure = std::current_exception();
    }
    member->workspace->silence();
  }
  if (failure) std::rethrow_exception(failure);
}

void Pool::close(const CallCount& calls, Limit limit) {
  loading_->replaces_the_dead = false;
  const std::vector<MemberRef> closing = members();
  std::vector<const CallCount*> counts{&calls};
  for (const MemberRef& member : closing) {
    member->workspace->attachments()->begin_closing();
    counts.push_back(&member->workspace->attachments()->calls());
  }
  drain_calls(counts, limit);
  for (const MemberRef& member : members()) let_go(member, limit);
}

Pool::Use Pool::use(const std::string& name) {
  Lock lock(mutex_);
  for (Signal replaced;;) {
    // Of those that are equally busy, each gets its turn.
    MemberRef best;
    ++next_;
    for (std::size_t step = 0; step < members_.size(); ++step) {
      const MemberRef& member = members_[(next_ + step) % members_.size()];
      if (is_started_ && member->workspace->end()) continue;
      if (!best || member->load() < best->load()) best = member;
    }
    if (best) {
      const Value* found = best->names.as_map().find(name);
      if (found == nullptr) throw Error(Fault::not_found, "a process of the module " + source_.name + " lacks " + name);
      return {best, found->as_object()};
    }
    if (failure_) throw Error(*failure_);
    if (!is_started_) throw Error(Fault::not_found, "the module " + source_.name + " has stopped");
    const auto place = callers_.insert(callers_.end(), &replaced);
    lock.unlock();
    std::exception_ptr stop;
    try {
      replaced.wait();
    } catch (...) {
      stop = std::current_exception();
    }
    lock.lock();
    callers_.erase(place);
    if (stop) std::rethrow_exception(stop);
  }
}

std::vector<Ref> Pool::all_named(const std::string& name) {
  std::vector<Ref> objects;
  for (const MemberRef& member : members()) {
    const Value* found = member->names.as_map().find(name);
    if (found != nullptr && !member->workspace->end()) objects.push_back(found->as_object());
  }
  return objects;
}

void Pool::wake_callers(const Lock&) {
  for (Signal* caller : callers_) caller->notify();
}

void Pool::replace_the_dead() {
  Lock lock(mutex_);
  if (!is_started_) return;
  const auto gone =
      std::ranges::stable_partition(members_, [](const MemberRef& member) { return !member->workspace->end(); });
  const std::vector<MemberRef> dead(gone.begin(), gone.end());
  members_.erase(gone.begin(), gone.end());
  const auto round = round_;
  lock.unlock();
  for (const MemberRef& member : dead) {
    log(LogLevel::warn,
        "a process of the module " + source_.name + " is replaced: " + member->workspace->end()->what());
    member->workspace->close();
    replace_later(round, member->was_used ? 0 : member->failures + 1);
  }
}

void Pool::replace_later(std::uint64_t round, int failures) {
  host_.threads().timers().after(pause_after(failures), [self = shared_from_this(), round, failures] {
    self->host_.threads().plain_workers().run([=] { self->replace(round, failures); });
  });
}

void Pool::replace(std::uint64_t round, int failures) {
  if (const Lock lock(mutex_); round != round_) return;
  const Limit limit(settings_.waits.request);
  MemberRef member;
  std::optional<Error> failure;
  try {
    member = hatch(limit);
    member->failures = failures;
    run_hook(member, ModuleHook::start, limit);
  } catch (...) {
    failure = current_error();
    log(LogLevel::error, "the module " + source_.name + " could not replace a process: " + failure->report());
  }
  Lock lock(mutex_);
  const bool joins = !failure && round == round_;
  if (joins) {
    members_.push_back(member);
    member->workspace->attachments()->routes().start();
  }
  failure_ = failure;
  wake_callers(lock);
  lock.unlock();
  if (joins) return replace_the_dead();
  if (member) member->workspace->close();
  if (failure) replace_later(round, failures + 1);
}

}  // namespace koine
