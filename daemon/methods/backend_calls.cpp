#include "daemon/methods/backend_calls.h"

#include "daemon/access/issued_tokens.h"
#include "daemon/access/route_table.h"
#include "daemon/transport/script_response.h"
#include "store/store.h"

namespace koine {

Value run_backend_call(const BackendCall& call, IssuedTokens& issued, RouteTable& routes, Store& store) {
  const std::vector<Value>& given = call.arguments;
  switch (call.kind) {
    case BackendCall::Kind::issue_token:
      return issued.issue(given.at(0).as_string(), given.at(1).as_string(), given.at(2).as_integer());
    case BackendCall::Kind::revoke_tokens:
      return issued.revoke_all_of(given.at(0).as_string());
    case BackendCall::Kind::claim_job:
      return store.claim_job(given.at(0).as_string(), given.at(1).as_string());
    case BackendCall::Kind::release_job:
      store.release_job(given.at(0).as_string(), given.at(1).as_string());
      break;
    case BackendCall::Kind::route:
      return routes.add({.pattern = RoutePattern(given.at(0).as_string()),
                         .is_public = given.at(2) == true,
                         .function = given.at(1).as_object(),
                         .owner = call.owner});
    case BackendCall::Kind::response:
      return make_script_response(given.at(0), given.at(1), given.at(2));
  }
  return {};
}

}  // namespace koine
