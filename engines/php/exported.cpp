#include "engines/php/exported.h"

#include "engines/php/convert.h"
#include "engines/php/live_array.h"
#include "engines/php/memory.h"
#include "kobject/text.h"

namespace koine::php {

Exported::Exported(TopLevel* top_level, std::string type_name, Traits traits, Owned value)
    : KObject(php::language, std::move(type_name), traits), top_level_(top_level), held_(value.release()) {}

Exported::~Exported() {
  if (!Z_REFCOUNTED(held_)) return;
  queue_release([top_level = top_level_, value = held_](InPhp&) {
    if (top_level->is_lost()) return;
    TopLevel::switch_to(top_level.get());
    const Owned dropped = Owned::adopt(value);
  });
}

Owned Exported::own_value(InPhp&) { return Owned::share(&held_); }

Owned Exported::come_home(InPhp& php) {
  top_level_->check_not_lost();
  TopLevel* const reader = TopLevel::current();
  if (reader == top_level()) return own_value(php);
  top_level_->mingled = true;
  if (reader != nullptr) reader->mingled = true;
  TopLevel::switch_to(top_level());
  try {
    Owned value = own_value(php);
    TopLevel::switch_to(reader);
    return value;
  } catch (const Error&) {
    TopLevel::switch_to(reader);
    throw;
  }
}

zval* Exported::slot_of(InPhp&, const Value&, bool) { return nullptr; }

Value Exported::hand_out(InPhp& php, const Value& key, zval* value, Pass pass) {
  ZVAL_DEREF(value);
  if (pass != Pass::live || Z_TYPE_P(value) != IS_ARRAY) return from_php(php, Owned::share(value).get(), pass);
  if (views_.size() > (2 * views_after_pruning_) + 16) {
    std::erase_if(views_, [](const auto& entry) { return entry.second.expired(); });
    views_after_pruning_ = views_.size();
  }
  auto view = views_[key].lock();
  if (!view || view->kind() != kind_of(Z_ARRVAL_P(value))) {
    view = std::make_shared<LiveArray>(std::static_pointer_cast<Exported>(shared_from_this()), key, Z_ARRVAL_P(value));
    views_[key] = view;
  }
  return view;
}

void Exported::detach_view(InPhp& php, const Value& key) {
  const auto entry = views_.extract(key);
  if (const auto view = entry ? entry.mapped().lock() : nullptr) view->detach(php);
}

void Exported::shift_views(std::int64_t first, std::int64_t distance) {
  for (const auto& [key, weak] : std::exchange(views_, {})) {
    const auto view = weak.lock();
    if (!view) continue;
    const bool moves = key.is(Value::Type::integer) && key.as_integer() >= first;
    const Value place = moves ? Value(key.as_integer() + distance) : key;
    view->move_to(place);
    views_.emplace(place, view);
  }
}

std::vector<std::string> strings_of(const Owned& array) {
  std::vector<std::string> strings;
  for_each_value(array.table(), [&](zval* item) {
    strings.push_back(scrub_utf8(view(Owned::adopt(zval_get_string(item)).string())));
  });
  return strings;
}

}  // namespace koine::php
