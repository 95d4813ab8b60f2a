#include "engines/php/exit_hooks.h"

#include <ranges>

#include "engines/php/output.h"
#include "engines/php/runtime.h"
#include "engines/php/sweep.h"
#include "kobject/log.h"

extern "C" {
#include <ext/standard/basic_functions.h>
}

namespace koine::php {
namespace {

/// With no frame below it, PHP itself reports what is thrown, skips the rest of the step and sets the status.
template <void (*Step)()>
void with_no_frame(InPhp& php) {
  EG(exit_status) = 0;
  zend_execute_data* const bottom = std::exchange(EG(current_execute_data), nullptr);
  Step();
  EG(current_execute_data) = bottom;
  if (php.ending.error) throw Error(*php.ending.error);
  if (EG(exit_status) != 0) throw Error::exit(std::exchange(EG(exit_status), 0));
}

void flush_output(InPhp&) {
  keep_output_buffers(false);
  end_output_buffers_of_call();
}

/// The newest first, since it may write to an older one.
void close_resources(InPhp&) {
  std::vector<Owned> open;
  for_each_value(&EG(regular_list), [&](zval* resource) { open.push_back(Owned::share(resource)); });
  for (const Owned& resource : open | std::views::reverse) zend_list_close(Z_RES_P(resource.get()));
}

}  // namespace

int status_after(const Error& ending) {
  constexpr int failed = 255;
  return ending.fault() == Fault::exit ? ending.detail().exit_status : failed;
}

std::optional<int> run_exit_hooks() {
  if (!is_running()) return std::nullopt;
  std::vector<RealmHold> realms;
  enter(nullptr, [&](InPhp&) {
    for (const auto& [serial, realm] : Realm::all()) realms.emplace_back(realm);
  });

  std::optional<int> status;
  const auto run_for = [&](const auto& some, void (*step)(InPhp&)) {
    for (const RealmHold& realm : some) {
      try {
        if (!realm->is_lost()) enter(realm.get(), [step](InPhp& php) { step(php); });
      } catch (const Error& error) {
        status = status_after(error);
        if (error.fault() != Fault::exit) log(LogLevel::warn, "while PHP ended: " + error.report());
      }
    }
  };
  // These steps take in every realm. The newest is the program, and the others are its modules.
  const auto newest = realms | std::views::reverse | std::views::take(1);
  run_for(realms, with_no_frame<php_call_shutdown_functions>);
  run_for(newest, with_no_frame<zend_call_destructors>);
  run_for(newest, flush_output);
  run_for(newest, [](InPhp& php) { call_glue(php, "save_session", {}); });
  run_for(realms, [](InPhp&) { php_free_shutdown_functions(); });
  run_for(newest, close_resources);
  run_for(realms, drop_native_objects);
  run_for(newest, [](InPhp&) { zend_gc_collect_cycles(); });
  return status;
}

}  // namespace koine::php
