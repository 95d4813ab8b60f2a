#include "daemon/methods/place.h"

#include "daemon/host/runtime.h"
#include "daemon/session/request.h"
#include "daemon/session/services.h"
#include "daemon/session/workspace_queue.h"

namespace koine {
namespace {

Value root_of(Request& request) {
  const Params& params = request.params();
  if (params.has("target") && params.has("language")) {
    throw RpcError(Code::invalid_params, "give the parameter 'target' or 'language', not both");
  }
  if (params.has("language")) return scope_of(request)->names();
  if (!params.has("target")) return request.services().runtime.registry();
  const Value target = request.decoded("target");
  return target.is_pinned() ? Value(target.as_object()) : target;
}

}  // namespace

ParamSpec language_param() { return {"language", ParamType::string, "A language's name or MIME type.", true}; }

ParamSpec workspace_param() {
  return {"workspace", ParamType::string, "A named workspace, made at first use. Default: the connection's own."};
}

std::vector<ParamSpec> with_script_params(std::vector<ParamSpec> own) {
  own.insert(
      own.end(),
      {workspace_param(),
       {"timeout_ms", ParamType::count, "The deadline, counted from arrival; 0 for none. Default: 60,000."},
       {"as", ParamType::string, "How the result comes back. Default: value.", false, {"value", "ref", "repr", "none"}},
       {"await", ParamType::boolean, "Whether a promise or coroutine is awaited. Default: true."},
       {"output", ParamType::string, "Where printed text goes. Default: log.", false, {"log", "stream", "capture"}}});
  return own;
}

std::vector<ParamSpec> with_place_params(std::vector<ParamSpec> own) {
  own.insert(own.begin(), {{"path", ParamType::path, "A dotted string or an array of keys. Default: the root itself."},
                           {"target", ParamType::handle, "A handle as the root. Default: the registry."},
                           {"language", ParamType::string, "That language's top level as the root."}});
  return with_script_params(std::move(own));
}

std::shared_ptr<Scope> scope_of(const Request& request) {
  return request.queue().scripts()->scope(request.params().string("language"));
}

Place::Place(Request& request)
    : root(root_of(request)),
      path(parse_path(request.decoded("path"))),
      in_registry(!request.params().has("target") && !request.params().has("language")) {}

Ref Place::holder() const {
  if (path.empty())
    throw RpcError(Code::invalid_params,
                   "the parameter 'path' is missing or empty: a root cannot be replaced or deleted");
  const Value parent = value_at(root, parent_path(), Pass::live);
  if (!parent.is(Value::Type::object)) {
    throw Error(Fault::not_found, "there is nothing at " + path_text(path) + ": what holds it is " +
                                      std::string(describe(parent.type())));
  }
  return parent.as_object();
}

}  // namespace koine
