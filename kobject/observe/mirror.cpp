#include "kobject/observe/mirror.h"

#include <algorithm>

#include "kobject/copier.h"
#include "kobject/log.h"
#include "kobject/observe/unfinished.h"
#include "kobject/registry/ledger.h"
#include "kobject/registry/sequencer.h"

namespace koine {
namespace {

using Type = Value::Type;

/// Whether it holds a script's set, list or map, which only its engine can copy.
bool needs_engine(const Value& value) {
  if (value.is(Type::list)) return std::ranges::any_of(value.as_list().items, needs_engine);
  if (value.is(Type::map)) return std::ranges::any_of(value.as_map().entries, needs_engine, &Entry::second);
  if (!value.is(Type::object) || value.is_pinned()) return false;
  const Traits& traits = value.as_object()->traits();
  return traits.iterable || traits.kind == Kind::list || traits.kind == Kind::map;
}

bool step_needs_engine(const PatchStep& step) {
  return (step.old && needs_engine(*step.old)) || (step.value && needs_engine(*step.value));
}

std::optional<Value> stored(const Reach& side) { return side.slot ? std::optional(side.slot->value) : std::nullopt; }

std::optional<std::uint64_t> commit_of(const InTree& lock, const Watch& watch) {
  const Tree& tree = *watch.node->tree();
  if (!tree.last_commit || !watch.node->is_root()) return std::nullopt;
  if (tree.ledger != nullptr && tree.ledger->leaves_out(lock, watch.path)) return std::nullopt;
  if (tree.sequencer != nullptr && tree.sequencer->leaves_out(lock, watch.path)) return std::nullopt;
  const auto slot = reach(lock, *watch.node, watch.path).slot;
  return slot && slot->weight().objects != 0 ? std::nullopt : tree.last_commit;
}

}  // namespace

std::shared_ptr<Mirror> Mirror::start(const Ref& root, Path path, Sink sink) {
  auto self = std::make_shared<Mirror>(std::move(sink));
  CrossingRef crossing;
  if (const auto node = std::dynamic_pointer_cast<Node>(root)) {
    auto watch = std::make_shared<const Watch>(node, std::move(path), self);
    const InTree lock = node->lock();
    start_watch(lock, watch);
    self->crossing_ = crossing = crossing_of(reach(lock, *node, watch->path));
    self->watch_ = std::move(watch);
  } else {
    self->crossing_ = crossing = std::make_shared<const Crossing>(root, std::move(path));
  }
  if (!crossing) return self;
  try {
    Value first = read(*crossing);
    {
      const std::lock_guard publishing(self->publishing_);
      self->last_read_ = std::move(first);
    }
    self->follow(crossing, false);
  } catch (...) {
    self->cancel();
    throw;
  }
  return self;
}

Mirror::Snapshot Mirror::snapshot() {
  std::unique_lock lock(mutex_);
  const auto watch = watch_;
  lock.unlock();

  Reader reader;
  InTree tree = watch ? watch->node->lock() : InTree();
  lock.lock();
  const auto revision = revisions_;
  const auto crossing = crossing_;
  lock.unlock();
  const auto slot = watch && !crossing ? reach(tree, *watch->node, watch->path).slot : std::nullopt;
  const Value copy = slot ? reader.copy(tree, *slot) : Value();
  const auto commit = watch ? commit_of(tree, *watch) : std::nullopt;
  tree = {};
  return {.value = crossing ? read(*crossing) : expand(copy, Pass::wire),
          .revision = revision,
          .hooked = crossing != nullptr,
          .commit = commit};
}

bool Mirror::hooked() {
  const std::lock_guard lock(mutex_);
  return crossing_ != nullptr;
}

void Mirror::cancel() {
  std::unique_lock lock(mutex_);
  cancelled_ = true;
  const auto watch = std::exchange(watch_, nullptr);
  const auto observation = std::exchange(observation_, nullptr);
  crossing_.reset();
  lock.unlock();
  if (watch) end_watch(watch->node->lock(), watch);
  if (observation) observation->cancel();
}

std::function<void()> Mirror::note(const InTree& tree, std::vector<Hit> hits) {
  const std::lock_guard lock(mutex_);
  if (cancelled_) return [] {};
  const auto before = crossing_;
  std::vector<PatchStep> steps;
  steps.reserve(hits.size());
  for (const Hit& hit : hits) {
    if (hit.skipped) continue;
    const auto below = hit.keys.begin() + std::ssize(hit.watch->path);
    PatchStep step{.path = Path(below, hit.keys.end()), .old = stored(hit.old), .value = stored(hit.now)};
    if (step.path.empty()) {
      // The whole value is always replaced, since with nothing there it reads as null.
      crossing_ = crossing_of(hit.now);
      step.old = hit.old.rest.empty() ? std::optional(step.old.value_or(Value())) : std::nullopt;
      step.value = crossing_ ? Value() : step.value.value_or(Value());
    }
    steps.push_back(std::move(step));
  }
  const auto pending = enqueue(lock, std::move(steps));
  pending->revision.skipped = std::ranges::any_of(hits, &Hit::skipped);
  pending->revision.commit = commit_of(tree, *hits.front().watch);
  is_quick_ = pending->ready && !before;
  if (is_quick_) return [self = shared_from_this()] { self->publish(); };
  return [self = shared_from_this(), pending] { self->complete(pending, true); };
}

Mirror::CrossingRef Mirror::crossing_of(const Reach& found) {
  return found.rest.empty() ? nullptr : std::make_shared<const Crossing>(found.slot->value, found.rest);
}

Value Mirror::read(const Crossing& crossing) { return expand(peek(crossing.object, crossing.rest), Pass::wire); }

void Mirror::follow(const CrossingRef& crossing, bool lenient) {
  std::shared_ptr<Observation> observation;
  if (crossing) {
    const auto observer = [self = shared_from_this(), crossing](const Change&) { self->reread(crossing); };
    observation = Observation::start(crossing->object.as_object(), crossing->rest, {.lenient = lenient}, observer);
  }
  if (const std::lock_guard lock(mutex_); crossing == crossing_) std::swap(observation, observation_);
  if (observation) observation->cancel();
}

/// The place in the queue is taken before the value is read, so the last revision has seen every write.
void Mirror::reread(const CrossingRef& crossing) {
  std::shared_ptr<Pending> pending;
  if (const std::lock_guard lock(mutex_); crossing == crossing_) pending = enqueue(lock, {PatchStep{}});
  if (pending) complete(pending, false);
}

std::shared_ptr<Mirror::Pending> Mirror::enqueue(const std::lock_guard<std::mutex>&, std::vector<PatchStep> steps) {
  const bool ready = !crossing_ && std::ranges::none_of(steps, step_needs_engine);
  Revision revision{.number = ++revisions_, .steps = std::move(steps), .hooked = crossing_ != nullptr};
  return queue_.emplace_back(std::make_shared<Pending>(std::move(revision), crossing_, ready));
}

/// A stopped writer tries once more, in the time that cleanup has, and then leaves it to another thread.
void Mirror::complete(const std::shared_ptr<Pending>& pending, bool follows) {
  try {
    attempt(*pending, follows, false);
  } catch (const Error&) {
    try {
      attempt(*pending, follows, false);
    } catch (const Error&) {
      finish_elsewhere([self = shared_from_this(), pending, follows] { self->attempt(*pending, follows, true); });
    }
    throw;
  }
}

/// The revisions behind this one wait for it, so only the writer's stop is thrown, and that not the last time.
void Mirror::attempt(Pending& pending, bool follows, bool is_last) {
  const auto or_null = [is_last](const std::function<Value()>& read) {
    try {
      return read();
    } catch (...) {
      const Error error = current_error();
      if (is_own_stop(error) && !is_last) throw Error(error);
      log(LogLevel::warn, "an observed value is sent as null, since it cannot be read: " + error.report());
      return Value();
    }
  };
  if (follows) {
    or_null([&] {
      follow(pending.source, true);
      return Value();
    });
  }
  // Only this thread changes `ready`, and until it does no other looks at the steps.
  if (!pending.ready) {
    for (PatchStep& step : pending.revision.steps) {
      if (step.old) step.old = or_null([&] { return expand(*step.old, Pass::wire); });
      if (step.value) step.value = or_null([&] { return expand(*step.value, Pass::wire); });
    }
    if (pending.source) pending.revision.steps.back().value = or_null([&] { return read(*pending.source); });
    const std::lock_guard lock(mutex_);
    pending.ready = true;
  }
  publish();
}

void Mirror::publish() {
  const std::lock_guard publishing(publishing_);
  while (true) {
    std::shared_ptr<Pending> next;
    if (const std::lock_guard lock(mutex_); !queue_.empty() && queue_.front()->ready) {
      next = std::move(queue_.front());
      queue_.pop_front();
    }
    if (!next) return;
    for (PatchStep& step : next->revision.steps) {
      if (step.path.empty() && !step.old) step.old = std::exchange(last_read_, {});
    }
    if (next->source) last_read_ = *next->revision.steps.back().value;
    sink_(next->revision);
  }
}

}  // namespace koine
