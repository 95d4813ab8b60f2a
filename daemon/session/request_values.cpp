// How a request's values come in and go out, and how it describes itself.
#include <algorithm>
#include <array>
#include <charconv>

#include "daemon/access/permissions.h"
#include "daemon/host/runtime.h"
#include "daemon/session/batch.h"
#include "daemon/session/client_callback.h"
#include "daemon/session/connection.h"
#include "daemon/session/request.h"
#include "daemon/session/services.h"
#include "daemon/session/workspace_queue.h"
#include "kobject/copier.h"
#include "kobject/text.h"

namespace koine {
namespace {

constexpr std::size_t longest_excerpt = 200;
/// The parameters that tell what a request runs.
constexpr std::array<std::string_view, 5> telling_params{"language", "filename", "code", "path", "name"};

std::string_view excerpt(std::string_view text) {
  text = text.substr(0, longest_excerpt);
  return text.substr(0, text.size() - unfinished_utf8_tail(text));
}

void write_number(void (*write)(std::string_view), std::int64_t number) {
  std::array<char, 24> digits{};
  write({digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr});
}

bool holds_callback(const Value& json) {
  if (json.is(Value::Type::list)) return std::ranges::any_of(json.as_list().items, holds_callback);
  if (!json.is(Value::Type::map)) return false;
  const Value* tag = json.as_map().find("$k");
  return (tag != nullptr && *tag == Value("callback")) ||
         std::ranges::any_of(json.as_map().entries, holds_callback, &Entry::second);
}

}  // namespace

bool Request::brings_callback() const {
  return std::ranges::any_of(method_.spec.params, [&](const ParamSpec& param) {
    const Value* given = params_.find(param.name);
    return given != nullptr && holds_callback(*given);
  });
}

bool Request::is_for(const Engine* engine) const {
  return engine != nullptr && engine == services().runtime.engines().find(params_.string("language"));
}

Value Request::decoded(std::string_view name) {
  const Value* json = params_.find(name);
  if (json == nullptr) return {};
  try {
    return decode(*json);
  } catch (const Error& error) {
    throw Error(error.fault(), "in the parameter '" + std::string(name) + "', " + error.what());
  }
}

Value Request::handle(const std::string& id) { return queue_->handles().find(id); }

Value Request::callback(const Value& id) {
  check_callback(connection_->admission());
  return make_client_callback(connection_, queue_, id);
}

Value Request::earlier_result(const Value& request_id) {
  if (!slot_.batch)
    throw Error(Fault::not_found, "a value tagged \"result\" needs an earlier request in the same batch");
  return slot_.batch->result_of(request_id, slot_.index);
}

Pass Request::pass() const {
  const std::string_view as = params_.string("as", "value");
  if (!id_ || as == "none") return Pass::discard;
  if (as == "ref") return Pass::live;
  return as == "repr" ? Pass::display : Pass::wire;
}

Value Request::settle(Value result) const {
  if (!result.is(Value::Type::object) && !result.is(Value::Type::list) && !result.is(Value::Type::map)) return result;
  const Pass mode = pass();
  if (params_.boolean("await", true)) result = wait_for(std::move(result), mode);
  if (mode == Pass::wire) return expand(result, mode);
  if (mode == Pass::discard) return {};
  return mode == Pass::display && result.is(Value::Type::object) ? Value(result.as_object()->display()) : result;
}

Value Request::describe() const {
  const auto elapsed = std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - arrival_);
  std::vector<Entry> row{
      {"id", id_.value_or(Value())},   {"connection", caller()->id},
      {"method", method_.spec.name},   {"workspace", queue_->name().empty() ? Value() : queue_->name()},
      {"elapsed_ms", elapsed.count()}, {"state", stopped() ? (pending() ? "stopping" : "stuck") : "running"}};
  for (const std::string_view name : telling_params) {
    const Value* given = params_.find(name);
    if (given != nullptr)
      row.emplace_back(name, excerpt(given->is(Value::Type::string) ? given->as_string() : to_text(*given)));
  }
  return Value::map(std::move(row));
}

void Request::describe_without_allocating(void (*write)(std::string_view)) const {
  write(method_.spec.name);
  write(", request ");
  if (id_ && id_->is(Value::Type::integer)) write_number(write, id_->as_integer());
  if (id_ && id_->is(Value::Type::string)) write(excerpt(id_->as_string()));
  write(" of connection ");
  write_number(write, caller()->id);
  if (queue_ && !queue_->name().empty()) {
    write(", workspace ");
    write(excerpt(queue_->name()));
  }
  for (const std::string_view name : telling_params) {
    const Value* given = params_.find(name);
    if (given == nullptr || !given->is(Value::Type::string)) continue;
    for (const std::string_view part :
         {std::string_view(", "), name, std::string_view(" "), excerpt(given->as_string())})
      write(part);
  }
}

}  // namespace koine
