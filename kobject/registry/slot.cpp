#include "kobject/registry/slot.h"

#include <unordered_map>

#include "kobject/activity.h"
#include "kobject/copier.h"
#include "kobject/engine.h"
#include "kobject/registry/node.h"

namespace koine {
namespace {

using Type = Value::Type;

/// What the limits on copies count for each list or map.
constexpr std::size_t copied_container_bytes = 512;

bool is_container(const Value& value) { return value.is(Type::list) || value.is(Type::map); }

std::size_t scalar_bytes(const Value& value) {
  if (value.is(Type::string)) return sizeof(Slot) + value.as_string().size();
  return sizeof(Slot) + (value.is(Type::bytes) ? value.as_bytes().size() : 0);
}

Error too_deep(std::size_t most) { return Error::past_limit("nesting of the registry", most, "max-nesting"); }

std::shared_ptr<Workspace> current_workspace() {
  const Activity* activity = Activity::current();
  return activity != nullptr ? activity->workspace() : nullptr;
}

/// Sizes data as a tree, in time that grows only with its distinct parts.
class Surveyor {
 public:
  std::size_t bytes_of(const Value& value, std::size_t depth) {
    if (!is_container(value)) return scalar_bytes(value);
    if (value.is_back_reference()) {
      throw Error(Fault::conversion, "the registry is a tree, and this data holds a cycle; koine.ref stores it live");
    }
    if (depth >= copy_limits().nesting) throw too_deep(copy_limits().nesting);
    const bool& repeated = value.is(Type::list) ? value.as_list().repeated : value.as_map().repeated;
    if (!repeated) return bytes_inside(value, depth);
    const auto known = sizes_.find(&repeated);
    if (known == sizes_.end()) return sizes_[&repeated] = bytes_inside(value, depth);
    duplicated_ += known->second;
    if (duplicated_ > copy_limits().result_bytes) {
      throw Error::past_limit("size of the data, with each shared part copied,", copy_limits().result_bytes,
                              "max-result-bytes");
    }
    return known->second;
  }

 private:
  std::size_t bytes_inside(const Value& container, std::size_t depth) {
    std::size_t bytes = copied_container_bytes;
    if (container.is(Type::list)) {
      for (const Value& item : container.as_list().items) bytes += bytes_of(item, depth + 1);
    } else {
      for (const auto& [key, item] : container.as_map().entries) {
        bytes += bytes_of(key, depth + 1) + bytes_of(item, depth + 1);
      }
    }
    return bytes;
  }

  std::unordered_map<const bool*, std::size_t> sizes_;
  std::size_t duplicated_ = 0;
};

Slot build(const std::shared_ptr<Tree>& tree, const Value& value) {
  if (!is_container(value)) {
    const auto workspace = value.is(Type::object) ? current_workspace() : nullptr;
    return {.value = value.in_form(Form::ordinary), .lease = workspace ? workspace->lease() : nullptr};
  }
  const bool is_list = value.is(Type::list);
  const auto node = is_list ? Node::make(tree, Kind::list, value.as_list().items.size())
                            : Node::make(tree, Kind::map, value.as_map().entries.size());
  if (is_list) {
    for (const Value& item : value.as_list().items) node->fill({}, build(tree, item));
  } else {
    for (const auto& [key, item] : value.as_map().entries) node->fill(key, build(tree, item));
  }
  return node->as_slot();
}

Value copy_formless(const Value& value) {
  if (!is_container(value)) return value.in_form(Form::ordinary);
  Value copy = value.is(Type::list) ? Value::list() : Value::map();
  if (value.is(Type::list)) {
    for (const Value& item : value.as_list().items) copy.as_list().items.push_back(copy_formless(item));
  } else {
    for (const auto& [key, item] : value.as_map().entries) {
      copy.as_map().entries.emplace_back(copy_formless(key), copy_formless(item));
    }
  }
  return copy;
}

void check_data_nesting(const Value& data, std::size_t depth, std::size_t most) {
  if (!is_container(data)) return;
  if (depth >= most) throw too_deep(most);
  if (data.is(Type::list)) {
    for (const Value& item : data.as_list().items) check_data_nesting(item, depth + 1, most);
  } else {
    for (const auto& [key, item] : data.as_map().entries) check_data_nesting(item, depth + 1, most);
  }
}

}  // namespace

Weight Slot::weight() const { return node != nullptr ? node->weight() : Weight::of(value); }

Value formless(const Value& key) {
  if (is_container(key)) Surveyor().bytes_of(key, 0);
  return copy_formless(key);
}

Slot make_slot(const std::shared_ptr<Tree>& tree, const Value& value) {
  if (!is_container(value) && !value.is(Type::object)) return {.value = value.in_form(Form::ordinary)};
  if (const auto* parcel = packing::Parcel::in(value)) return unfold(tree, parcel->view());
  const Value data = expand(value, Pass::copy);
  Surveyor().bytes_of(data, 0);
  return build(tree, data);
}

Slot clone(const InTree& lock, const Slot& slot, std::size_t& bytes) {
  if (slot.node == nullptr) {
    bytes += scalar_bytes(slot.value);
    return slot;
  }
  bytes += copied_container_bytes;
  const auto twin = Node::make(slot.node->tree(), slot.node->kind(), slot.node->length(lock));
  slot.node->skim(lock, [&](const Value& key, const Slot& item) {
    if (!is_container(item.value)) return twin->fill(key, clone(lock, item, bytes));
    bytes += item.weight().bytes();
    twin->fill(key, build(twin->tree(), item.value));
  });
  return twin->as_slot();
}

void check_nesting(const InTree& lock, const Slot& slot, std::size_t depth, std::size_t most) {
  if (slot.node == nullptr) return check_data_nesting(slot.value, depth, most);
  if (depth + slot.node->weight().containers <= most) return;
  if (depth >= most) throw too_deep(most);
  slot.node->skim(lock, [&](const Value&, const Slot& item) { check_nesting(lock, item, depth + 1, most); });
}

Reader::~Reader() {
  if (leased_.empty()) return;
  if (const auto workspace = current_workspace()) {
    for (const Slot& slot : leased_) workspace->borrow(slot.lease, slot.value.as_object());
  }
}

Value Reader::live(const Slot& slot) {
  if (slot.lease) leased_.push_back(slot);
  return slot.value;
}

Value Reader::copy(const InTree& lock, const Slot& slot) {
  if (slot.node == nullptr) return live(slot);
  return slot.node->copy(lock, *this);
}

}  // namespace koine
