#include "daemon/session/handle_table.h"

#include "daemon/session/services.h"
#include "protocol/json_writer.h"

namespace koine {

void HandleTable::write(std::string& out, const Value& value) {
  std::vector<std::string> minted;
  try {
    write_value(out, value, [this, &minted](const Ref& object) { return minted.emplace_back(mint(object)); });
  } catch (...) {
    for (const std::string& id : minted) release(id);
    throw;
  }
}

std::string HandleTable::mint(const Ref& object) {
  const std::size_t limit = services_.settings.limits.handles;
  std::string id = services_.instance + "-" + std::to_string(++services_.handles_ever);
  const std::lock_guard lock(mutex_);
  if (closed_) throw Error(Fault::not_found, "the workspace has ended, so it can hold no handle");
  if (objects_.size() >= limit) throw Error::past_limit("number of handles in this workspace", limit, "max-handles");
  objects_.emplace(id, object);
  ++services_.handles;
  return id;
}

Ref HandleTable::find(const std::string& id) const {
  const std::lock_guard lock(mutex_);
  if (const auto found = objects_.find(id); found != objects_.end()) return found->second;
  const char* const cause = id.starts_with(services_.instance) ? "it was released, or belongs to another workspace"
                                                               : "this run of the daemon did not send it";
  throw Error(Fault::not_found, "there is no handle '" + id.substr(0, 200) + "': " + cause);
}

void HandleTable::release(const std::string& id) {
  std::unique_lock lock(mutex_);
  const auto released = objects_.extract(id);
  lock.unlock();
  if (released) --services_.handles;
}

void HandleTable::keep(std::shared_ptr<const Value> value) {
  const std::lock_guard lock(mutex_);
  if (!closed_) kept_.insert(std::move(value));
}

void HandleTable::let_go(const std::shared_ptr<const Value>& value) {
  const std::lock_guard lock(mutex_);
  kept_.erase(value);
}

void HandleTable::close() {
  std::unique_lock lock(mutex_);
  closed_ = true;
  const auto released = std::exchange(objects_, {});
  const auto kept = std::exchange(kept_, {});
  lock.unlock();
  services_.handles -= released.size();
}

std::size_t HandleTable::size() const {
  const std::lock_guard lock(mutex_);
  return objects_.size();
}

}  // namespace koine
