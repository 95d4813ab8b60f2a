// What a sandbox observes through a view.
#include "daemon/access/permissions.h"
#include "daemon/guests/plain_data.h"
#include "daemon/guests/registry_view.h"
#include "kobject/copier.h"
#include "kobject/delivery.h"
#include "peer/encoding.h"

namespace koine {

/// Passes on the edits that the sandbox may read. Unlike an Observation, it never enters a script's object.
class RegistryView::Relay final : public Watcher, public std::enable_shared_from_this<Relay> {
 public:
  Relay(std::shared_ptr<RegistryView> view, bool prior, Observation::Observer observer, std::shared_ptr<void> kept)
      : Watcher({.warning = prior}), view_(std::move(view)), observer_(std::move(observer)), kept_(std::move(kept)) {}

  void warn(const std::vector<Hit>& hits) override {
    const auto standing = standing_now(view_->lock());
    tell(standing, hits, true);
  }

  std::function<void()> note(const InTree& lock, std::vector<Hit> hits) override {
    return [self = shared_from_this(), standing = standing_now(lock), hits = std::move(hits)] {
      self->tell(standing, hits, false);
    };
  }

 private:
  [[nodiscard]] std::optional<Standing> standing_now(const InTree& lock) const {
    return view_->node_ ? std::optional(view_->look(lock).standing) : std::nullopt;
  }

  void tell(const std::optional<Standing>& standing, const std::vector<Hit>& hits, bool prior) const {
    if (!standing) return;
    view_->access_->views().note_growth();
    Delivery::run_each(hits, [&](const Hit& hit) {
      const Standing there = standing->under(hit.keys);
      if (!there.may_read()) return;
      observer_({.path = without_objects(Value::list(hit.keys)).as_list().items,
                 .kind = hit.kind,
                 .old = entering(hit.old, there),
                 .now = prior ? Value() : entering(hit.now, there),
                 .prior = prior});
    });
  }

  [[nodiscard]] Value entering(const Reach& side, const Standing& there) const {
    if (!side.slot || !side.rest.empty()) return {};
    const Slot& slot = *side.slot;
    if (slot.node != nullptr) return view_->access_->views().of(view_->lock(), *slot.node, there);
    if (!slot.holds_script_object()) return slot.value;
    // What a patch replaced comes as a lazy copy.
    KObject& object = *slot.value.as_object();
    const bool is_copy = !slot.value.is_pinned() && object.traits().plain && object.language() == "koine";
    return is_copy ? without_objects(object.pass(Pass::copy)) : Value();
  }

  const std::shared_ptr<RegistryView> view_;
  const Observation::Observer observer_;
  const std::shared_ptr<void> kept_;
};

Distant::Following RegistryView::follow(const Path& path, bool prior, Observation::Observer observer) {
  // The path is kept by the watch, its trie, and the Observation that asks.
  constexpr std::size_t copies = 4;
  const Value keys = Value::list(path);
  check_plain(keys, "the registry", "in the path");
  const auto self = std::static_pointer_cast<RegistryView>(shared_from_this());
  const auto relay =
      std::make_shared<Relay>(self, prior, std::move(observer), access_->reserve(copies * peer::weight_of(keys)));

  const InTree held = lock();
  const Seen seen = look(held);
  if (!seen.standing.under(path).may_read()) deny(held, "observe", *seen.node, path);
  if (!reach(held, *seen.node, path).rest.empty()) deny(held, "look inside a script's object, as at", *seen.node, path);
  const auto watch = std::make_shared<const Watch>(seen.node, path, relay);
  start_watch(held, watch);
  watches_.insert(watch);
  return {.cancel = [self, weak = std::weak_ptr(watch)] {
    const auto ended = weak.lock();
    const InTree held = self->lock();
    if (self->watches_.erase(ended) > 0) end_watch(held, ended);
  }};
}

}  // namespace koine
