#include "engines/php/internals.h"

#include "engines/php/executor.h"

static_assert(PHP_MAJOR_VERSION == 8 && PHP_MINOR_VERSION == 2, "internals.h holds for PHP 8.2");

namespace koine::php {
namespace {

void require(bool is_there, const std::string& part, std::string_view advice) {
  if (!is_there) throw Error(Fault::invalid, "the engine needs " + part + ": " + std::string(advice));
}

}  // namespace

void check_internals() {
  constexpr zend_long patches = 100;
  const zend_long loaded = Z_LVAL_P(zend_get_constant_str(ZEND_STRL("PHP_VERSION_ID")));
  require(loaded / patches == PHP_VERSION_ID / patches, "PHP 8.2",
          "the library has the version " + std::to_string(loaded));
  require(has_reserved_slots(), "two reserved slots of each function", "the extensions in php.ini have taken them");
  require(zend_hash_str_exists(EG(ini_directives), ZEND_STRL("max_execution_time")), "the setting max_execution_time",
          "this PHP lacks it");
}

void check_executor() { require(executor_has_run(), "PHP's executor hook", "an extension in php.ini bypasses it"); }

}  // namespace koine::php
