#include "tests/soak/edits.h"

namespace koine::test {
namespace {

bool is_map(const std::string& container) { return container.ends_with(" map"); }

}  // namespace

Containers::Containers(Client client) {
  const Kits kits(client);
  client.ask("set", {{"path", {"registry list"}}, {"value", Json::array()}});
  client.ask("set", {{"path", {"registry map"}}, {"value", {{"first", 0}}}});
  client.ask("set", {{"path", {"registry queue"}}, {"value", Json::array()}});
  for (const std::string& owner : kits.languages()) {
    Json params = kits.call(owner, "share_containers", {owner + " list", owner + " map", owner + " queue"});
    params["as"] = "none";
    client.ask("call", params);
    owners_.push_back(owner);
  }
}

void Containers::offer(const std::vector<std::string>& items) {
  const std::lock_guard lock(mutex_);
  queued_.insert(items.begin(), items.end());
}

bool Containers::take(const Json& item) {
  const std::lock_guard lock(mutex_);
  return queued_.erase(item) == 1;
}

void Edits::step() {
  const auto& owners = containers_.owners();
  // Half go to the registry, where no engine's lock keeps edits apart.
  const std::string& owner = owners.at(random_() % 2 == 0 ? 0 : random_() % owners.size());
  const auto roll = random_() % 4;
  if (roll == 0) return exchange(owner + " queue");
  const std::string container = owner + (roll == 1 ? " map" : " list");
  model_[container].empty() ? add(container) : remove(container);
}

void Edits::leave() {
  for (const auto& [container, items] : model_) {
    if (!items.empty()) remove(container);
  }
}

std::vector<std::string> Edits::new_items() {
  std::vector<std::string> items(1 + (random_() % 4));
  for (std::string& item : items) item = prefix_ + std::to_string(++made_);
  return items;
}

Json Edits::call(const std::string& function, const std::string& container, const std::vector<std::string>& items,
                 const std::string& needed) {
  std::string language;
  // To its owner a container is a plain one, whose methods are as atomic as that language makes them.
  do {
    language = kits_.random_route(random_, 1).front();
  } while (kits_.lacks(language, needed) || container.starts_with(language + " "));
  const Json params = kits_.call(language, function, {container, items});
  last_call_ = params.dump();
  return client_.ask("call", params);
}

void Edits::add(const std::string& container) {
  call(is_map(container) ? "add_keys" : "add_items", container, model_[container] = new_items());
  compare(container);
}

void Edits::remove(const std::string& container) {
  compare(container);
  const auto items = std::exchange(model_[container], {});
  is_map(container) ? call("remove_keys", container, items)
                    : call("remove_items", container, items, "removal by value");
  compare(container);
}

void Edits::exchange(const std::string& queue) {
  const auto items = new_items();
  containers_.offer(items);
  // Each client puts an item in before it takes one out, so none finds the queue empty.
  const Json taken = call("exchange", queue, items, "queue methods");
  if (taken.size() == items.size() &&
      std::ranges::all_of(taken, [&](const Json& item) { return containers_.take(item); }))
    return;
  throw std::runtime_error(last_call_ + " took " + taken.dump() + ", which the queue did not hold");
}

void Edits::compare(const std::string& container) {
  const Json whole =
      client_.ask("call", kits_.call(kits_.random_route(random_, 1).front(), "copy_shared", {container}));
  std::vector<std::string> own;
  // A key's value is the key again.
  for (const Json& item : whole) {
    if (item.is_string() && item.get<std::string>().starts_with(prefix_)) own.push_back(item);
  }
  if (std::ranges::is_permutation(own, model_[container])) return;
  throw std::runtime_error("after " + last_call_ + ", the " + container + " should hold " +
                           Json(model_[container]).dump() + " of this client's, but is " + whole.dump());
}

}  // namespace koine::test
