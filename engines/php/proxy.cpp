// The class Koine\Proxy, and the life of its instances.
#include "engines/php/proxy.h"

#include <atomic>
#include <unordered_map>

#include "engines/php/heirs.h"

extern "C" zend_class_entry* php_json_serializable_ce;

namespace koine::php {
namespace {

/// PHP keeps an object's declared properties after its header, so the header comes last.
constexpr int header_offset = ZEND_MM_ALIGNED_SIZE(sizeof(Proxy));

zend_class_entry* base_class = nullptr;
zend_object_handlers handlers;
zend_object_handlers heir_handlers;
std::atomic<std::size_t> proxy_count = 0;

std::unordered_map<const KObject*, zend_object*>& proxies() {
  static auto* const table = new std::unordered_map<const KObject*, zend_object*>;
  return *table;
}

zend_object* create(zend_class_entry* type) {
  auto* const memory = static_cast<char*>(zend_object_alloc(header_offset + sizeof(zend_object), type));
  new (memory) Proxy;
  auto* const object = reinterpret_cast<zend_object*>(memory + header_offset);
  zend_object_std_init(object, type);
  object_properties_init(object, type);
  object->handlers = is_heir(type) ? &heir_handlers : &handlers;
  ++proxy_count;
  return object;
}

void destroy(zend_object* object) {
  Proxy* const proxy = as_proxy(object);
  const auto entry = proxies().find(proxy->target.get());
  if (entry != proxies().end() && entry->second == object) proxies().erase(entry);
  proxy->~Proxy();
  --proxy_count;
  zend_object_std_dtor(object);
}

}  // namespace

const Ref& Proxy::bound() const {
  if (!target) throw Error(Fault::invalid, "this Koine\\Proxy stands for no object: call parent::__construct() first");
  return target;
}

void register_proxy() {
  zend_class_entry entry;
  INIT_CLASS_ENTRY(entry, "Koine\\Proxy", proxy_methods());
  base_class = zend_register_internal_class(&entry);
  base_class->ce_flags |= ZEND_ACC_NOT_SERIALIZABLE;
  base_class->create_object = create;
  base_class->get_iterator = iterate_proxy;
  zend_class_implements(base_class, 4, zend_ce_arrayaccess, zend_ce_countable, zend_ce_aggregate,
                        php_json_serializable_ce);
  handlers = std_object_handlers;
  handlers.offset = header_offset;
  handlers.free_obj = destroy;
  handlers.clone_obj = nullptr;
  set_proxy_handlers(handlers);
  heir_handlers = handlers_for_heirs();
  // Like a constructor, these take any arguments, and an heir's need not.
  for (const std::string_view name : {"__invoke", "count"}) {
    Z_FUNC_P(zend_hash_str_find(&base_class->function_table, name.data(), name.size()))->common.fn_flags |=
        ZEND_ACC_CTOR;
  }
}

zend_class_entry* proxy_class() { return base_class; }

const zend_object_handlers& handlers_for_proxies() { return handlers; }

Proxy* as_proxy(zend_object* object) {
  return object->handlers->free_obj == destroy
             ? reinterpret_cast<Proxy*>(reinterpret_cast<char*>(object) - header_offset)
             : nullptr;
}

Owned proxy_for(InPhp&, const Ref& target) {
  if (const auto known = proxies().find(target.get()); known != proxies().end()) return Owned::share(known->second);
  Owned made = Owned::adopt(create(base_class));
  bind_proxy(made.object(), target);
  return made;
}

Owned marked_proxy(InPhp&, Ref target, Mark mark) {
  Owned made = Owned::adopt(create(base_class));
  *as_proxy(made.object()) = {.target = std::move(target), .mark = mark};
  return made;
}

void bind_proxy(zend_object* object, Ref target) {
  proxies().emplace(target.get(), object);
  as_proxy(object)->target = std::move(target);
}

std::size_t count_proxies() { return proxy_count; }

}  // namespace koine::php
