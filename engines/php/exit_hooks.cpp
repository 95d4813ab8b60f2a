#include "engines/php/exit_hooks.h"

#include <algorithm>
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
std::vector<Owned> open_resources() {
  std::vector<Owned> open;
  for_each_value(&EG(regular_list), [&](zval* resource) { open.push_back(Owned::share(resource)); });
  std::ranges::reverse(open);
  return open;
}

void close_resources(InPhp&) {
  for (const Owned& resource : open_resources()) zend_list_close(Z_RES_P(resource.get()));
}

void flush_resources(InPhp&) {
  for (const Owned& resource : open_resources()) {
    if (Z_RES_TYPE_P(resource.get()) != php_file_le_stream()) continue;
    php_stream_flush(static_cast<php_stream*>(Z_RES_VAL_P(resource.get())));
  }
}

std::vector<TopLevelRef> all_top_levels() {
  std::vector<TopLevelRef> top_levels;
  if (!is_running()) return top_levels;
  enter(nullptr, [&](InPhp&) {
    for (const auto& [serial, top_level] : TopLevel::all()) top_levels.emplace_back(top_level);
  });
  return top_levels;
}

void run_for(const auto& top_levels, void (*step)(InPhp&), std::optional<int>& status) {
  for (const TopLevelRef& top_level : top_levels) {
    try {
      if (!top_level->is_lost()) enter(top_level.get(), [step](InPhp& php) { step(php); });
    } catch (const Error& error) {
      status = status_after(error);
      if (error.fault() != Fault::exit) log(LogLevel::warn, "while PHP ended: " + error.report());
    }
  }
}

}  // namespace

int status_after(const Error& ending) {
  constexpr int failed = 255;
  return ending.fault() == Fault::exit ? ending.detail().exit_status : failed;
}

std::optional<int> run_exit_hooks() {
  std::optional<int> status;
  run_for(all_top_levels(), with_no_frame<php_call_shutdown_functions>, status);
  return status;
}

std::optional<int> finalize() {
  const std::vector<TopLevelRef> top_levels = all_top_levels();
  // These steps take in every top level. The newest is the program, and the others are its modules.
  const auto newest = top_levels | std::views::reverse | std::views::take(1);
  std::optional<int> status;
  run_for(newest, with_no_frame<zend_call_destructors>, status);
  run_for(newest, flush_output, status);
  run_for(newest, [](InPhp& php) { call_glue(php, "save_session", {}); }, status);
  run_for(top_levels, [](InPhp&) { php_free_shutdown_functions(); }, status);
  run_for(newest, close_resources, status);
  run_for(top_levels, drop_native_objects, status);
  run_for(newest, [](InPhp&) { zend_gc_collect_cycles(); }, status);
  return status;
}

void flush_streams() {
  std::optional<int> ignored;
  for (const auto step : {flush_output, flush_resources}) run_for(all_top_levels(), step, ignored);
}

}  // namespace koine::php
