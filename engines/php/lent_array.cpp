#include "engines/php/lent_array.h"

#include "engines/php/convert.h"
#include "kobject/revision.h"

namespace koine::php {

LentArray::LentArray(InPhp& php, Ref container, bool may_become_proxy)
    : container_(std::move(container)), may_become_proxy_(may_become_proxy) {
  reference_ = to_php(php, abroad(php, [&] {
                        revision_ = revise(container_);
                        return expand(contents_as_container(*container_, revision_->contents()), Pass::copy);
                      }));
  seen_ = as_revised(php, reference_.get());
  ZVAL_MAKE_REF(reference_.get());
}

Owned LentArray::reference() const {
  Z_ADDREF_P(reference_.get());
  return Owned::adopt(*reference_.get());
}

Value LentArray::as_revised(InPhp& php, zval* array) const {
  if (Z_TYPE_P(array) != IS_ARRAY) {
    throw Error(Fault::conversion, "PHP set a reference to a value of type " + std::string(zend_zval_type_name(array)) +
                                       ", which the " + container_->type_name() + " behind it cannot become");
  }
  const bool is_list = container_->kind() == Kind::list;
  const Owned held = Owned::share(array);
  std::vector<Value> items;
  for_each(held.table(), [&](zend_string* name, zend_long index, zval* slot) {
    if (is_list && name != nullptr) {
      throw Error(Fault::conversion, "PHP gave the key " + to_text(from_string(name)) +
                                         " to a list that was passed by reference: pass a map");
    }
    Value item = from_php(php, slot, Pass::copy);
    items.push_back(is_list ? std::move(item) : Value::list({from_key(name, index), std::move(item)}));
  });
  return Value::list(std::move(items));
}

void LentArray::give_back(InPhp& php) {
  zend_reference* const reference = Z_REF_P(reference_.get());
  const std::array states{seen_, as_revised(php, &reference->val)};
  if (abroad(php, [&] { return revision_->call({.arguments = states}); }) != true) {
    throw Error(Fault::invalid, "this " + container_->type_name() + " changed while PHP was editing it by reference");
  }
  if (may_become_proxy_ && GC_REFCOUNT(reference) > 1 && !ZEND_REF_HAS_TYPE_SOURCES(reference)) {
    const Owned copy = Owned::adopt(std::exchange(reference->val, to_php(php, container_).release()));
  }
}

}  // namespace koine::php
