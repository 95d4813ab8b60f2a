#include "peer/commons.h"

#include "host/local_workspace.h"
#include "peer/link.h"
#include "peer/remote_object.h"

namespace koine::peer {
namespace {

/// That of the first object that is exported.
constexpr Id registry_id = 1;

class RemoteCommons final : public Commons {
 public:
  explicit RemoteCommons(const std::shared_ptr<Link>& link) : link_(link) {
    const Ref model = Registry().root();
    registry_ = link->codec().imported_objects.receive(registry_id, [&] {
      return std::make_shared<RemoteObject>(link, registry_id, model->language(), model->type_name(), model->traits());
    });
  }

  Ref registry() override { return registry_; }

  void patch(std::span<const Value> path, const Value& steps) override {
    link_->ask(Verb::patch, {as_list(path), steps});
  }

  std::function<void()> listen(const std::string& name, Events::Listener listener) override {
    return link_->notices().listen(
        [listener = std::move(listener)](const Values& event) { listener(event.at(0).as_string(), event.at(1)); },
        [&](Id id) { link_->ask(Verb::listen, {name, id}); });
  }

  void emit(const std::string& name, const Value& payload) override { link_->ask(Verb::emit, {name, payload}); }

  Value run(const BackendCall& call) override {
    return link_->ask(Verb::backend, {as_value(call.kind), as_list(call.arguments)});
  }

 private:
  std::shared_ptr<Link> link_;
  Ref registry_;
};

BackendCall backend_call_in(const Link& link, const Values& values) {
  BackendCall call{.kind = choice_in(values.at(0), BackendCall::Kind::response),
                   .arguments = values.at(1).as_list().items};
  if (call.kind != BackendCall::Kind::route) return call;
  const auto party = link.party();
  if (!party) throw Error(Fault::cancelled, "the link has ended");
  call.owner = dynamic_cast<LocalWorkspace&>(*party->workspace()).attachments();
  return call;
}

}  // namespace

std::unique_ptr<Commons> make_remote_commons(const std::shared_ptr<Link>& link) {
  return std::make_unique<RemoteCommons>(link);
}

void offer_registry(Link& link, const Ref& registry) { link.codec().exported_objects.add(registry, 1); }

Value answer_about_commons(Link& link, Commons& commons, Verb verb, const Values& values) {
  if (verb == Verb::backend) return commons.run(backend_call_in(link, values));
  if (verb == Verb::patch) {
    commons.patch(values.at(0).as_list().items, values.at(1));
  } else if (verb == Verb::emit) {
    commons.emit(values.at(0).as_string(), values.at(1));
  } else if (verb == Verb::listen) {
    const Id id = values.at(1).as_integer();
    const auto forward = [link = link.shared_from_this(), id](const std::string& name, const Value& payload) {
      link->notices().send(id, {name, payload});
    };
    link.notices().keep(id, commons.listen(values.at(0).as_string(), forward));
  } else {
    Decoder::malformed();
  }
  return {};
}

}  // namespace koine::peer
