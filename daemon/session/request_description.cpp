#include "daemon/session/request_description.h"

#include <array>
#include <charconv>

#include "daemon/session/connection.h"
#include "daemon/session/request_activity.h"
#include "daemon/session/workspace_queue.h"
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

/// Empty for a private one, or none.
std::string_view workspace_of(const Request& request) {
  return request.queue() ? request.queue()->name() : std::string_view();
}

}  // namespace

Value describe_running(const RequestActivity& activity) {
  const Request& request = activity.request();
  const std::string_view workspace = workspace_of(request);
  const auto elapsed = std::chrono::duration_cast<std::chrono::milliseconds>(Clock::now() - request.arrival());
  std::vector<Entry> row{{"id", request.id().value_or(Value())},
                         {"connection", activity.caller()->id},
                         {"method", request.method().spec.name},
                         {"workspace", workspace.empty() ? Value() : workspace},
                         {"elapsed_ms", elapsed.count()},
                         {"state", activity.stopped() ? (activity.pending() ? "stopping" : "stuck") : "running"}};
  if (request.is_detached()) row.emplace_back("job", *request.id());
  if (!activity.caller()->name.empty()) row.emplace_back("token", activity.caller()->name);
  for (const std::string_view name : telling_params) {
    const Value* given = request.params().find(name);
    if (given != nullptr)
      row.emplace_back(name, excerpt(given->is(Value::Type::string) ? given->as_string() : to_text(*given)));
  }
  return Value::map(std::move(row));
}

void describe_without_allocating(const Request& request, void (*write)(std::string_view)) {
  const auto& id = request.id();
  write(request.method().spec.name);
  write(", request ");
  if (id && id->is(Value::Type::integer)) write_number(write, id->as_integer());
  if (id && id->is(Value::Type::string)) write(excerpt(id->as_string()));
  write(" of connection ");
  write_number(write, request.connection().caller()->id);
  if (!workspace_of(request).empty()) {
    write(", workspace ");
    write(excerpt(workspace_of(request)));
  }
  for (const std::string_view name : telling_params) {
    const Value* given = request.params().find(name);
    if (given == nullptr || !given->is(Value::Type::string)) continue;
    for (const std::string_view part :
         {std::string_view(", "), name, std::string_view(" "), excerpt(given->as_string())})
      write(part);
  }
}

std::vector<Entry> log_fields(const Request& request) {
  const Caller& caller = *request.connection().caller();
  std::vector<Entry> fields{{"connection", caller.id}, {"method", request.method().spec.name}};
  if (request.id()) fields.emplace_back("request", *request.id());
  if (!caller.name.empty()) fields.emplace_back("token", caller.name);
  if (!caller.user.empty()) fields.emplace_back("user", caller.user);
  if (!workspace_of(request).empty()) fields.emplace_back("workspace", workspace_of(request));
  return fields;
}

}  // namespace koine
