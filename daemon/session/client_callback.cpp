#include "daemon/session/client_callback.h"

#include "daemon/session/connection.h"
#include "daemon/session/request_activity.h"
#include "daemon/session/workspace_queue.h"
#include "kobject/copier.h"
#include "kobject/thread.h"
#include "peer/made_for_guest.h"
#include "protocol/decode.h"
#include "protocol/json_writer.h"

namespace koine {
namespace {

using Type = Value::Type;

Error client_error(std::string type, std::string message) {
  return Error(ErrorDetail{.message = std::move(message), .language = "client", .type = std::move(type)});
}

Value arguments_of(const Call& call) {
  std::vector<Value> arguments(call.arguments.begin(), call.arguments.end());
  if (!call.keywords.empty()) arguments.push_back(Value::map({call.keywords.begin(), call.keywords.end()}));
  if (call.block) arguments.emplace_back(call.block);
  for (Value& argument : arguments) argument = expand(argument, Pass::wire);
  return Value::list(std::move(arguments));
}

class ClientCallback final : public KObject, public peer::MadeForGuest {
 public:
  ClientCallback(const std::shared_ptr<Connection>& connection, const std::shared_ptr<WorkspaceQueue>& home, Value id)
      : KObject("client", "callback", {.kind = Kind::function, .live_arguments = true}),
        connection_(connection),
        home_(home),
        id_(std::move(id)) {}

  Value call(const Call& call) override {
    if (on_own_stack()) check_stack();
    const auto connection = connection_.lock();
    const auto home = home_.lock();
    if (!connection || !home || connection->is_deaf()) throw gone();
    std::string params = R"({"id":)";
    write_plain(params, id_);
    home->handles().write(params.append(R"(,"args":)"), arguments_of(call));

    const auto answer = connection->ask("callback", params += '}', [connection, home](const RpcResponse& response) {
      if (response.failed) throw error_from_client(response.payload, "CallbackError");
      Tags tags(connection, home);
      return decode(response.payload, tags);
    });
    try {
      if (RequestActivity* const waiter = RequestActivity::current()) {
        waiter->request().queue()->step_aside(*waiter, answer->signal, answer->arrived);
      } else {
        while (!answer->arrived) answer->signal.wait();
      }
    } catch (...) {
      connection->forget(*answer);
      throw;
    }
    if (answer->failure) std::rethrow_exception(answer->failure);
    if (!answer->result) throw gone();
    return pass_on(*answer->result, call.result == Pass::copy ? Pass::live : call.result);
  }

  /// Its arguments become handles of its home, where they must stay if they are a sandbox's.
  [[nodiscard]] bool is_for(const Workspace& sandbox) const override {
    const auto home = home_.lock();
    return home && home->scripts().get() == &sandbox;
  }

  std::string display() override { return "<callback " + to_text(id_) + ">"; }

 private:
  struct Tags final : TagResolver {
    Tags(const std::shared_ptr<Connection>& connection, const std::shared_ptr<WorkspaceQueue>& home)
        : connection(connection), home(home) {}
    Value handle(const std::string& id) override { return home->handles().find(id); }
    Value callback(const Value& id) override { return make_client_callback(connection, home, id); }
    Value earlier_result(const Value&) override {
      throw Error(Fault::not_found, "a callback's answer is part of no batch");
    }

    const std::shared_ptr<Connection>& connection;
    const std::shared_ptr<WorkspaceQueue>& home;
  };

  static Error gone() {
    return client_error("ConnectionClosed", "the client that gave this callback has closed its connection");
  }

  std::weak_ptr<Connection> connection_;
  std::weak_ptr<WorkspaceQueue> home_;
  Value id_;
};

}  // namespace

Error error_from_client(const Value& json, const std::string& usual_type) {
  const auto text_at = [](const Value* holder, std::string_view name, const std::string& otherwise) {
    const Value* found = holder != nullptr && holder->is(Type::map) ? holder->as_map().find(name) : nullptr;
    return found != nullptr && found->is(Type::string) ? found->as_string() : otherwise;
  };
  const Value* data = json.is(Type::map) ? json.as_map().find("data") : nullptr;
  return client_error(text_at(data, "type", usual_type), text_at(&json, "message", to_text(json)));
}

Ref make_client_callback(const std::shared_ptr<Connection>& connection, const std::shared_ptr<WorkspaceQueue>& home,
                         Value id) {
  return std::make_shared<ClientCallback>(connection, home, std::move(id));
}

}  // namespace koine
