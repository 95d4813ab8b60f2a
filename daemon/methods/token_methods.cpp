#include "daemon/access/issued_tokens.h"
#include "daemon/methods/methods.h"
#include "daemon/session/request.h"
#include "daemon/session/services.h"
#include "store/store.h"

namespace koine {
namespace {

Value revoke_by_params(IssuedTokens& issued, const Params& params) {
  if (params.has("id") == params.has("user")) {
    throw RpcError(Code::invalid_params, "token.revoke: give either the parameter 'id' or 'user'");
  }
  return params.has("id") ? issued.revoke(params.string("id")) : issued.revoke_all_of(params.string("user"));
}

}  // namespace

void add_token_methods(MethodTable& methods, const MethodSubjects& subjects) {
  methods.add({.name = "token.issue",
               .summary = "Make a token for a user, with the scope of a role.",
               .params = {{"role", ParamType::string, "The name of a [[role]].", true},
                          {"user", ParamType::string, "What {user} stands for in its paths.", true},
                          {"ttl_ms", ParamType::count, "How long it lasts.", true}},
               .result = "{token, id, expires}"},
              [&subjects](Request& request) {
                const Params& params = request.params();
                return subjects.issued->issue(params.string("role"), params.string("user"), params.count("ttl_ms", 0));
              });
  methods.add({.name = "token.revoke",
               .summary = "End issued tokens, with their connections and requests.",
               .params = {{"id", ParamType::string, "One token."}, {"user", ParamType::string, "All of a user's."}},
               .result = "How many it ended."},
              [&subjects](Request& request) { return revoke_by_params(*subjects.issued, request.params()); });
  methods.add({.name = "token.list",
               .summary = "List the issued tokens that are still good.",
               .params = {{"user", ParamType::string, "Only this user's."}},
               .result = "Rows with id, role, user and expires."},
              [&subjects](Request& request) {
                const Params& params = request.params();
                request.services().store.try_catch_up(std::chrono::seconds(1));
                return subjects.issued->list(params.has("user") ? std::optional(params.string("user")) : std::nullopt);
              });
}

}  // namespace koine
