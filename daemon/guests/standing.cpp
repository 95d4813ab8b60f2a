#include "daemon/guests/standing.h"

#include <algorithm>

#include "daemon/process/settings.h"
#include "kobject/path.h"

namespace koine {

void Standing::gather(const auto& arrives) {
  const auto grants = [&](const TokenScope::Paths& listed) {
    bool ends_here = false;
    for (const Keys& keys : listed) {
      if (keys.size() < depth_ || !arrives(keys)) continue;
      if (keys.size() > depth_) guide_ = &keys;
      ends_here = ends_here || keys.size() == depth_;
    }
    return ends_here;
  };
  reads_ = grants(scope_->read) || reads_;
  writes_ = grants(scope_->write) || writes_;
  calls_ = grants(scope_->call) || calls_;
}

Standing::Standing(const TokenScope& scope) : scope_(&scope) {
  gather([](const Keys&) { return true; });
}

Standing Standing::under(const Value& key) const {
  Standing inner = *this;
  inner.guide_ = nullptr;
  if (!leads_on() || !(key.is(Value::Type::string) || index_in(key))) return inner;
  const std::string step = path_text({&key, 1});
  const auto way = std::span(*guide_).first(depth_);
  ++inner.depth_;
  inner.gather([&](const Keys& keys) {
    const bool arrives = keys[depth_] == step && std::ranges::equal(way, std::span(keys).first(depth_));
    inner.is_by_index_ = inner.is_by_index_ || (arrives && key.is(Value::Type::integer));
    return arrives;
  });
  return inner;
}

Standing Standing::under(std::span<const Value> path) const {
  Standing inner = *this;
  for (const Value& key : path) inner = inner.under(key);
  return inner;
}

Standing Standing::detached() const {
  if (!is_by_index_) return *this;
  // It may have moved out of reach since it was last seen.
  Standing none = *this;
  none.reads_ = none.writes_ = none.calls_ = false;
  none.guide_ = nullptr;
  return none;
}

}  // namespace koine
