#include "store/store.h"

#include "kobject/registry/node.h"

namespace koine {

Store::Store(const Ref& registry, Transient transient)
    : root_(std::static_pointer_cast<Node>(registry)), transient_(std::move(transient)) {}

Records::ByName Store::list(const std::string& kind) {
  const std::lock_guard lock(records_mutex_);
  return records_[kind];
}

void Store::put(const std::string& kind, const std::string& name, const Value& data) {
  const std::lock_guard lock(records_mutex_);
  keep_record(kind, name, &data);
  records_[kind][name] = data;
}

void Store::erase(const std::string& kind, const std::string& name) {
  const std::lock_guard lock(records_mutex_);
  if (records_[kind].erase(name) != 0) keep_record(kind, name, nullptr);
}

Records::ByKind Store::all_records() {
  const std::lock_guard lock(records_mutex_);
  return records_;
}

void Store::restore_records(ByKind records) {
  const std::lock_guard lock(records_mutex_);
  records_ = std::move(records);
}

}  // namespace koine
