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
  constexpr std::string_view taken = "an extension in php.ini, such as a debugger, has taken it";
  require(has_executor(), "PHP's executor hook", taken);
  for (const zend_uchar instruction : {ZEND_INIT_FCALL_BY_NAME, ZEND_INIT_NS_FCALL_BY_NAME, ZEND_ASSIGN_OBJ,
                                       ZEND_DECLARE_CLASS, ZEND_DECLARE_ANON_CLASS, ZEND_DECLARE_FUNCTION}) {
    require(zend_get_user_opcode_handler(instruction) == nullptr,
            std::string("the hook of ") + zend_get_opcode_name(instruction), taken);
  }
  require(zend_hash_str_exists(EG(ini_directives), ZEND_STRL("max_execution_time")), "the setting max_execution_time",
          "this PHP lacks it");
}

}  // namespace koine::php
