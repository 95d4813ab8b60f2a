#include "store/replica/wire.h"

#include <algorithm>
#include <boost/hash2/sha1.hpp>

#include "kobject/registry/list_node.h"
#include "kobject/registry/map_node.h"

namespace koine::stored {
namespace {

void put_keys(std::string& out, const Path& path) {
  put_count(out, path.size());
  for (const Value& key : path) put_value(out, key);
}

Path read_keys(Decoder& in) {
  Path path;
  for (std::uint64_t left = in.count(); left > 0; --left) path.push_back(in.value());
  return path;
}

bool has_objects(const Slot& slot) { return slot.weight().objects != 0; }

/// A list or map goes by its identity.
void put_likeness(std::string& out, const Slot* slot, std::uint8_t if_missing) {
  if (slot == nullptr || slot->is_local()) {
    put_tag(out, if_missing);
  } else if (slot->node != nullptr) {
    put_count(put_tag(out, tag::list), slot->node->id());
  } else {
    put_value(out, slot->value);
  }
}

}  // namespace

void put_common(std::string& out, const InTree& lock, const Slot& slot, Ids ids) {
  if (slot.is_local()) {
    put_tag(out, tag::hole);
    return;
  }
  if (slot.node == nullptr) return put_value(out, slot.value);
  const bool is_map = slot.node->kind() == Kind::map;
  put_tag(out, is_map ? tag::map : tag::list);
  if (ids == Ids::included) put_count(out, slot.node->id());
  slot.node->each(lock, [&](const Value& key, const Slot& item) {
    if (item.is_local()) return is_map ? void() : put_value(out, {});
    if (is_map) put_value(out, key);
    put_common(out, lock, item, ids);
  });
  put_tag(out, tag::end);
}

Slot read_common(Decoder& in, const std::shared_ptr<Tree>& tree, Ids ids) {
  if (in.take_tag(tag::hole)) return {.locality = Locality::hole};
  std::shared_ptr<Node> node;
  if (in.take_tag(tag::list)) {
    node = std::make_shared<ListNode>(tree);
  } else if (in.take_tag(tag::map)) {
    node = std::make_shared<MapNode>(tree);
  } else {
    return {.value = in.value()};
  }
  if (ids == Ids::included) node->set_id(in.count());
  while (!in.take_tag(tag::end)) {
    const Value key = node->kind() == Kind::map ? in.value() : Value();
    node->fill(key, read_common(in, tree, ids));
  }
  return node->as_slot();
}

void put_write(std::string& out, const InTree& lock, const Write& write) {
  out += static_cast<char>(write.verb);
  put_count(out, write.node->id());
  put_count(out, copy_limits().nesting);
  put_count(out, copy_limits().result_bytes);
  put_value(out, std::ranges::any_of(write.slots, has_objects) ||
                     std::ranges::any_of(write.steps, has_objects, &PatchOp::value));
  put_keys(out, write.path);
  put_value(out, write.access == Access::either);
  put_value(out, write.start);
  put_value(out, write.count);
  put_count(out, write.slots.size());
  for (const Slot& slot : write.slots) put_common(out, lock, slot);
  put_count(out, write.moves.size());
  for (const auto& [to, from] : write.moves) {
    put_count(out, to);
    put_count(out, from);
  }
  put_count(out, write.steps.size());
  for (const PatchOp& step : write.steps) {
    out += static_cast<char>(step.verb);
    put_keys(out, step.path);
    put_keys(out, step.from);
    put_common(out, lock, step.value);
  }
  put_bytes(out, write.digest);
  put_count(out, write.checked);
  put_value(out, write.allows_appends);
}

ReadWrite read_write(Decoder& in, const std::shared_ptr<Tree>& tree) {
  ReadWrite read;
  Write& write = read.write;
  write.verb = static_cast<Write::Verb>(in.byte());
  if (write.verb < Write::Verb::put || write.verb > Write::Verb::fill) throw damage("a write is of no known kind");
  read.node_id = in.count();
  read.limits = {.nesting = in.count(), .result_bytes = in.count()};
  read.has_objects = in.value() == true;
  write.path = read_keys(in);
  write.access = in.value() == true ? Access::either : Access::item;
  write.start = in.value().as_integer();
  write.count = in.value().as_integer();
  for (std::uint64_t left = in.count(); left > 0; --left) write.slots.push_back(read_common(in, tree));
  for (std::uint64_t left = in.count(); left > 0; --left) {
    const std::size_t to = in.count();
    write.moves.emplace_back(to, in.count());
  }
  for (std::uint64_t left = in.count(); left > 0; --left) {
    write.steps.push_back({.verb = static_cast<PatchOp::Verb>(in.byte()),
                           .path = read_keys(in),
                           .from = read_keys(in),
                           .value = read_common(in, tree)});
  }
  write.digest = in.bytes();
  write.checked = in.count();
  write.allows_appends = in.value() == true;
  return read;
}

std::string digest_of_condition(const InTree& lock, const Write& write) {
  const Node& node = *write.node;
  std::string seen;
  for (const Value& key : write.path) put_likeness(seen, node.find(lock, key), tag::hole);
  const std::size_t items = write.allows_appends ? std::min(write.checked, node.length(lock)) : node.length(lock);
  for (std::size_t index = 0; index < items; ++index) put_likeness(seen, node.find(lock, index), tag::null);
  boost::hash2::sha1_160 hash;
  hash.update(seen.data(), seen.size());
  const auto digest = hash.result();
  return {digest.begin(), digest.end()};
}

}  // namespace koine::stored
