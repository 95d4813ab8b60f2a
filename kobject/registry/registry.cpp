#include "kobject/registry.h"

#include "kobject/registry/map_node.h"
#include "kobject/registry/patch.h"
#include "kobject/registry/placement.h"
#include "kobject/registry/sequencer.h"

namespace koine {

Registry::Registry() : root_(std::make_shared<MapNode>(std::make_shared<Tree>())) { root_->become_root(); }

Ref Registry::root() const { return root_; }

void Registry::set(std::span<const Value> path, const Value& value, const std::function<void()>& before_leaving) {
  if (root_->overwrite_unheard(path, value)) return;
  const Slot slot = make_slot(root_->tree(), value);
  bool abroad = false;
  if (Sequencer* const sequencer = root_->tree()->sequencer) {
    abroad = leaves_tree(root_->lock(), *root_, path);
    if (!abroad) sequencer->write({.node = root_, .path = Path(path.begin(), path.end()), .slots = {slot}});
  } else {
    transact(*root_->tree(), [&](Transaction& edits) {
      abroad = leaves_tree(edits.lock(), *root_, path);
      if (!abroad) place(edits, *root_, path, slot);
    });
  }
  if (!abroad) return;
  if (before_leaving) before_leaving();
  const auto way = path.first(path.size() - 1);
  const Value holder = value_at(root_, way, Pass::live);
  if (!holder.is(Value::Type::object)) throw Error(Fault::not_found, "there is no object at " + path_text(way));
  const auto* parcel = packing::Parcel::in(value);
  holder.as_object()->set(path.back(), parcel != nullptr ? parcel->view().unpack() : value, Access::either);
}

void Registry::patch(std::span<const Value> path, const Value& steps) { apply_patch(*root_, path, steps); }

std::size_t Registry::bytes() const { return root_->tree()->bytes.load(std::memory_order_relaxed); }

void Registry::limit_bytes(std::size_t most) {
  const InTree lock = root_->lock();
  root_->tree()->most_bytes = most;
}

}  // namespace koine
