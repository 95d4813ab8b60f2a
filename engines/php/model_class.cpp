#include "engines/php/model_class.h"

#include "engines/php/runtime.h"
#include "engines/php/top_level.h"
#include "kobject/text.h"

namespace koine::php {

zend_class_entry* declare_subclass(InPhp& php, zend_class_entry& base, std::string_view name, Listing listing) {
  static std::uint64_t hidden_classes = 0;
  constexpr std::string_view model_key = "koinemodel";
  constexpr std::string_view base_key = "koinemodelbase";
  const auto unlist = [](std::string_view key) { zend_hash_str_del(EG(class_table), key.data(), key.size()); };

  zval alias;
  ZVAL_ALIAS_PTR(&alias, &base);
  zend_hash_str_update(EG(class_table), base_key.data(), base_key.size(), &alias);
  try {
    run_glue_file(php, (base.ce_flags & ZEND_ACC_INTERFACE) != 0 ? "model_implementation.php" : "model_subclass.php");
  } catch (const Error&) {
    if (!is_broken()) unlist(base_key);
    throw;
  }
  unlist(base_key);

  zend_class_entry* const type = find_class(model_key);
  unlist(model_key);
  zend_string_release(std::exchange(type->name, zend_string_init(name.data(), name.size(), false)));
  if (listing == Listing::hidden) type->ce_flags |= ZEND_ACC_ANON_CLASS | ZEND_ACC_NOT_SERIALIZABLE;
  const std::string key = listing == Listing::hidden ? '\0' + std::to_string(++hidden_classes) : lower_case(name);
  zend_hash_str_update_ptr(EG(class_table), key.data(), key.size(), type);
  return type;
}

TopLevel* home_of(InPhp&, const zend_class_entry& type) {
  TopLevel* const asker = TopLevel::current();
  if (type.type == ZEND_INTERNAL_CLASS || find_class(view(type.name)) == &type) return asker;
  const auto is_home = [&](TopLevel* top_level) {
    bool has_it = false;
    TopLevel::switch_to(top_level);
    top_level->for_each_class([&](zend_class_entry& own) { has_it = has_it || &own == &type; });
    TopLevel::switch_to(asker);
    return has_it;
  };
  if (asker != nullptr && is_home(asker)) return asker;
  for (const auto& [serial, top_level] : TopLevel::all()) {
    if (top_level != asker && is_home(top_level)) return top_level;
  }
  return asker;
}

}  // namespace koine::php
