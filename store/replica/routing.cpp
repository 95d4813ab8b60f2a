#include "store/replica/routing.h"

#include "store/edits.h"
#include "store/encoding.h"

namespace koine {
namespace {

/// Where a path leads on this replica.
struct Spot {
  /// Nothing common can stand there.
  bool is_local = false;
  const Slot* slot = nullptr;
  /// Null where a map on the way is missing.
  Node* holder = nullptr;
  const Transient* transient = nullptr;
  /// The highest on the way, or at its end.
  Node* scaffold = nullptr;

  [[nodiscard]] bool is_in_map() const { return holder != nullptr && holder->kind() == Kind::map; }
  [[nodiscard]] bool has_common() const { return slot != nullptr && !slot->is_local(); }
  [[nodiscard]] bool has_local_entry() const { return is_in_map() && slot != nullptr && slot->is_local(); }
};

class Router {
 public:
  Router(const InTree& lock, const CommonNodes& nodes, Write& write, const Transient& transient)
      : lock_(lock), nodes_(nodes), write_(write), start_(write.node->as_slot()), transient_(transient) {}

  Routing route() {
    switch (write_.verb) {
      case Write::Verb::put:
        routing_.is_local = route_put(locate(write_.path, write_.access), write_.slots.front());
        break;
      case Write::Verb::erase:
        routing_.is_local = route_erase();
        break;
      case Write::Verb::edit:
        routing_.is_local = true;
        for (std::size_t at = 0; at < write_.path.size(); ++at) {
          if (!route_put(locate({&write_.path[at], 1}, Access::item), write_.slots[at])) routing_.is_local = false;
        }
        break;
      case Write::Verb::patch:
        routing_.is_local = route_patch();
        break;
      case Write::Verb::splice:
        routing_.touched.push_back(write_.node->id());
        for (Slot& slot : write_.slots) mark_local(lock_, slot, Transient::nothing(), Locality::common);
        break;
      case Write::Verb::make_map:
      case Write::Verb::fill:
        break;
    }
    for (auto above = write_.node; !nodes_.has(*above); above = above->parent(lock_)) routing_.scaffold = above.get();
    return std::move(routing_);
  }

 private:
  Spot locate(std::span<const Value> path, Access last = Access::either) {
    Spot spot{.slot = &start_, .transient = &transient_};
    for (const Value& step : path) {
      const bool is_inside_local =
          spot.slot != nullptr && spot.slot->is_local() && spot.slot->locality != Locality::scaffold;
      spot.is_local = spot.is_local || is_inside_local || !stored::can_store(step);
      spot.holder = spot.slot != nullptr ? spot.slot->node : nullptr;
      spot.transient =
          spot.holder == nullptr || spot.is_in_map() ? &spot.transient->under(step) : &Transient::nothing();
      spot.slot = spot.holder != nullptr
                      ? spot.holder->follow(lock_, step, &step == &path.back() ? last : Access::either)
                      : nullptr;
      if (spot.scaffold == nullptr && spot.slot != nullptr && spot.slot->locality == Locality::scaffold)
        spot.scaffold = spot.slot->node;
    }
    // Data is still common where another node, which has no such transient path, has put it.
    if (spot.transient->is_whole() && !spot.has_common()) spot.is_local = true;
    if (spot.holder != nullptr && nodes_.has(*spot.holder)) routing_.touched.push_back(spot.holder->id());
    return spot;
  }

  // Each gives whether it is local.

  bool route_put(const Spot& spot, Slot& slot) {
    const bool only_clears = slot.locality == Locality::hole;
    if (spot.is_local || (only_clears && spot.has_local_entry()) ||
        (slot.holds_script_object() && spot.is_in_map() && !spot.has_common())) {
      if (!only_clears) slot.locality = spot.transient->is_whole() ? Locality::kept : Locality::own;
      return true;
    }
    mark_local(lock_, slot, *spot.transient, Locality::common);
    return false;
  }

  bool route_erase() {
    const Spot spot = locate(write_.path, write_.access);
    return spot.is_local || spot.has_local_entry() || !nodes_.has(*write_.node);
  }

  bool route_patch() {
    for (PatchOp& step : write_.steps) {
      const Spot spot = visit(step.path);
      if (step.verb == PatchOp::Verb::test && (has_objects(spot.slot) || has_objects(&step.value))) {
        throw refusal("test a function or an instance, which only one node has");
      }
      if (step.verb == PatchOp::Verb::move || step.verb == PatchOp::Verb::copy) {
        const Spot source = visit(step.from);
        if (!source.is_local && has_objects(source.slot))
          throw refusal("move or copy a function or an instance, which only one node has");
      }
      if (spot.is_local) continue;
      note_transient(&step.value, *spot.transient);
      mark_local(lock_, step.value, Transient::nothing(), Locality::common);
      // The log's replicas find nothing at a key that holds a function.
      if (spot.has_local_entry() && step.verb == PatchOp::Verb::remove) step.value = {.locality = Locality::hole};
      if (spot.has_local_entry() && (step.verb == PatchOp::Verb::remove || step.verb == PatchOp::Verb::replace))
        step.verb = PatchOp::Verb::add;
    }
    if (meets_local_ && meets_common_) throw refusal("span transient and common data");
    return !meets_common_;
  }

  Spot visit(const Path& path) {
    const Spot spot = locate(path);
    (spot.is_local ? meets_local_ : meets_common_) = true;
    if (spot.is_local) return spot;
    note_transient(spot.slot, *spot.transient);
    if (spot.scaffold != nullptr) routing_.scaffold = spot.scaffold;
    return spot;
  }

  void note_transient(const Slot* slot, const Transient& transient) {
    if (slot != nullptr && slot->node != nullptr && stored::holds_transient(lock_, *slot->node, {}, transient))
      meets_local_ = true;
  }

  static bool has_objects(const Slot* slot) { return slot != nullptr && slot->weight().objects != 0; }
  static Error refusal(const std::string& what) { return {Fault::invalid, "in a cluster, a patch cannot " + what}; }

  const InTree& lock_;
  const CommonNodes& nodes_;
  Write& write_;
  const Slot start_;
  const Transient& transient_;
  Routing routing_;
  bool meets_local_ = false;
  bool meets_common_ = false;
};

}  // namespace

Routing route_write(const InTree& lock, const CommonNodes& nodes, Write& write) {
  const Transient* const transient = nodes.transient_at(lock, *write.node);
  if (transient == nullptr) return {.is_local = true};
  return Router(lock, nodes, write, *transient).route();
}

}  // namespace koine
