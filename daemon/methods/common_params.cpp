#include "daemon/methods/common_params.h"

#include "protocol/rpc_error.h"

namespace koine {

ParamSpec language_param() { return {"language", ParamType::string, "A language's name or MIME type.", true}; }

ParamSpec workspace_param() {
  return {"workspace", ParamType::string, "A named workspace, made at first use. Default: the connection's own."};
}

ParamSpec timeout_param() {
  return {"timeout_ms", ParamType::count, "The deadline, counted from arrival; 0 for none. Default: 60,000."};
}

ParamSpec output_param() {
  return {"output", ParamType::string, "Where printed text goes. Default: log.", false, {"log", "stream", "capture"}};
}

ParamSpec input_param() {
  return {"input", ParamType::boolean, "Whether a read of standard input asks the client. Default: false."};
}

std::vector<ParamSpec> with_script_params(std::vector<ParamSpec> own) {
  own.insert(own.end(), {workspace_param(),
                         timeout_param(),
                         {"as",
                          ParamType::string,
                          "How the result comes back. Default: value.",
                          false,
                          {"value", "ref", "repr", "none", "display"}},
                         {"await", ParamType::boolean, "Whether a promise or coroutine is awaited. Default: true."},
                         output_param(),
                         input_param()});
  return own;
}

std::vector<ParamSpec> after_place(std::vector<ParamSpec> own) {
  own.insert(own.begin(), {{"path", ParamType::path, "A dotted string or an array of keys. Default: the root itself."},
                           {"target", ParamType::handle, "A handle as the root. Default: the registry."},
                           {"language", ParamType::string, "That language's top level as the root."}});
  return own;
}

std::vector<ParamSpec> with_place_params(std::vector<ParamSpec> own) {
  return with_script_params(after_place(std::move(own)));
}

void wrong_param(std::string_view name, std::string_view need) {
  throw RpcError(Code::invalid_params, "the parameter '" + std::string(name) + "' must " + std::string(need));
}

}  // namespace koine
