#include "store/transient.h"

namespace koine {

std::string step_text(const Value& step) { return step.is(Value::Type::string) ? step.as_string() : to_text(step); }

Transient::Transient(std::span<const std::vector<std::string>> paths) {
  for (const auto& path : paths) {
    Transient* place = this;
    for (const std::string& step : path) {
      auto& next = place->branches_[step];
      if (!next) next = std::make_unique<Transient>();
      place = next.get();
    }
    place->is_whole_ = true;
  }
}

const Transient& Transient::nothing() {
  static const Transient& none = *new Transient;
  return none;
}

const Transient& Transient::under(const Value& key) const {
  if (is_whole_ || branches_.empty()) return *this;
  if (!key.is(Value::Type::string) && !key.is(Value::Type::integer)) return nothing();
  const auto found = branches_.find(step_text(key));
  return found != branches_.end() ? *found->second : nothing();
}

}  // namespace koine
