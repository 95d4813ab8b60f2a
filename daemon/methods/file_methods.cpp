#include <sys/stat.h>

#include "daemon/isolation/isolated_workspace.h"
#include "daemon/methods/common_params.h"
#include "daemon/methods/methods.h"
#include "daemon/session/request.h"
#include "daemon/session/services.h"
#include "daemon/session/workspace_queue.h"
#include "peer/file_verbs.h"

namespace koine {
namespace {

using peer::Verb;

Bytes bytes_param(Request& request, std::string_view name) {
  const Value given = request.decoded(name);
  if (given.is(Value::Type::bytes)) return {given.as_bytes()};
  if (!given.is(Value::Type::string)) wrong_param(name, "be bytes or a string");
  return {given.as_string()};
}

Bytes path_param(Request& request, std::string_view name = "path") {
  Bytes path = bytes_param(request, name);
  if (path.data.empty() || path.data.find('\0') != std::string::npos)
    wrong_param(name, "not be empty, and hold no NUL character");
  return path;
}

Value count_or_null(const Request& request, std::string_view name) {
  const Value* const given = request.params().find(name);
  return given != nullptr ? *given : Value();
}

Value act_on_files(const Folder& common, const Request& request, Verb verb, peer::Values values) {
  IsolatedWorkspace* const isolated = request.queue()->isolated();
  try {
    if (isolated == nullptr) return peer::answer_about_files(common, verb, values);
    return isolated->ask_about_files(verb, std::move(values));
  } catch (const Error& error) {
    RpcError refusal(error);
    if (refusal.data.empty() && !error.detail().type.empty()) refusal.data.emplace_back("errno", error.detail().type);
    throw RpcError(refusal);
  }
}

Value read_file(const Folder& common, Request& request) {
  static constexpr std::size_t envelope_bytes = 256;
  const Limits& limits = request.services().settings.limits;
  const auto less_envelope = [](std::size_t bytes) { return bytes - std::min(bytes, envelope_bytes); };
  std::size_t most = less_envelope(limits.result_bytes) / 4 * 3;
  if (request.queue()->is_sandbox()) most = std::min(most, less_envelope(limits.message_bytes));
  return act_on_files(
      common, request, Verb::read_file,
      {path_param(request), request.params().count("offset", 0), count_or_null(request, "length"), most});
}

Value mode_param(const Request& request) {
  if (request.params().count("mode", 0) > ACCESSPERMS) wrong_param("mode", "be at most 511, which is 777 in octal");
  return count_or_null(request, "mode");
}

Value write_file(const Folder& common, Request& request) {
  peer::Values values{path_param(request), {}, count_or_null(request, "offset"), mode_param(request)};
  values[1] = bytes_param(request, "data");
  act_on_files(common, request, Verb::write_file, std::move(values));
  return {};
}

Value move_file(const Folder& common, Request& request) {
  const bool as_write = request.params().boolean("as_write", false);
  const Value mode = mode_param(request);
  if (!as_write && !mode.is_null()) wrong_param("mode", "go with as_write");
  act_on_files(common, request, Verb::move_file, {path_param(request), path_param(request, "to"), as_write, mode});
  return {};
}

Value remove_file(const Folder& common, Request& request) {
  return act_on_files(common, request, Verb::remove_file, {path_param(request)}) == true;
}

/// A client joins these names to its own paths, and a sandbox may send anything.
void check_file_row(const Value& row) {
  const Value* const name = row.is(Value::Type::map) ? row.as_map().find("name") : nullptr;
  if (name == nullptr || !(name->is(Value::Type::string) || name->is(Value::Type::bytes))) peer::Decoder::malformed();
  const std::string& text = name->is(Value::Type::string) ? name->as_string() : name->as_bytes();
  if (text.empty() || text == "." || text == ".." || text.find('/') != std::string::npos) peer::Decoder::malformed();
}

Value list_folder(const Folder& common, Request& request) {
  const Value* const path = request.params().find("path");
  const bool is_own = path == nullptr || path->is_null() || *path == "";
  Value rows = act_on_files(common, request, Verb::list_folder,
                            {is_own ? Bytes{"."} : path_param(request), request.params().boolean("details", false)});
  if (!rows.is(Value::Type::list)) peer::Decoder::malformed();
  for (const Value& row : rows.as_list().items) check_file_row(row);
  return rows;
}

}  // namespace

void add_file_methods(MethodTable& methods) {
  const Folder common;
  const ParamSpec path{"path", ParamType::value, "A string or bytes, from the workspace's folder.", true};
  methods.add({.name = "file.write",
               .summary = "Write a file, and make its folders. A path that ends in a slash makes only those.",
               .lane = Lane::overtaking,
               .params = {path,
                          {"data", ParamType::value, "Bytes, or a string to write as UTF-8.", true},
                          {"offset", ParamType::count, "Where in the file. Default: the file is replaced."},
                          {"mode", ParamType::count, "Its permission bits. Default: as they are, or by the umask."},
                          workspace_param(),
                          timeout_param()}},
              std::bind_front(write_file, common), for_own_sandboxes);
  methods.add({.name = "file.read",
               .summary = "Read a file.",
               .lane = Lane::overtaking,
               .params = {path,
                          {"offset", ParamType::count, "Where to start. Default: 0."},
                          {"length", ParamType::count, "The most bytes to read. Default: all the rest."},
                          workspace_param(),
                          timeout_param()},
               .result = "The bytes, which are fewer than length only at the end."},
              std::bind_front(read_file, common), for_own_sandboxes);
  methods.add({.name = "file.list",
               .summary = "List a folder.",
               .lane = Lane::overtaking,
               .params = {{"path", ParamType::value, "A string or bytes. Default: the workspace's folder."},
                          {"details", ParamType::boolean, "Whether rows also have mode, and a link's target."},
                          workspace_param(),
                          timeout_param()},
               .result = "Rows with name, kind and size, by name. The kind is file, folder, link or other."},
              std::bind_front(list_folder, common), for_own_sandboxes);
  methods.add(
      {.name = "file.move",
       .summary = "Rename a file or folder in one step, in place of any file of the new name.",
       .lane = Lane::overtaking,
       .params = {path,
                  {"to", ParamType::value, "The new path.", true},
                  {"as_write", ParamType::boolean, "Whether the new path ends as after a write of this file's bytes."},
                  {"mode", ParamType::count, "With as_write, as for file.write."},
                  workspace_param(),
                  timeout_param()}},
      std::bind_front(move_file, common), for_own_sandboxes);
  methods.add({.name = "file.remove",
               .summary = "Remove a file, a link or an empty folder.",
               .lane = Lane::overtaking,
               .params = {path, workspace_param(), timeout_param()},
               .result = "Whether it was there."},
              std::bind_front(remove_file, common), for_own_sandboxes);
}

}  // namespace koine
