#include "daemon/guests/guest_access.h"

#include <algorithm>

#include "daemon/access/permissions.h"
#include "daemon/guests/errand.h"
#include "daemon/guests/plain_data.h"
#include "host/script_host.h"
#include "peer/link.h"

namespace koine {

Ref GuestAccess::registry() { return views_.root(); }

Value GuestAccess::answer(peer::Link& link, peer::Verb verb, const peer::Values& values) {
  if (verb == peer::Verb::patch) {
    patch(plain_data(values.at(0)), plain_data(values.at(1)));
  } else if (verb == peer::Verb::listen) {
    listen(link, plain_data(values.at(0)).as_string(), values.at(1).as_integer());
  } else if (verb == peer::Verb::emit) {
    emit(plain_data(values.at(0)).as_string(), plain_data(values.at(1)));
  } else {
    throw Error(Fault::denied, "this is not allowed in a sandbox");
  }
  return {};
}

void GuestAccess::patch(const Value& path, const Value& steps) {
  check_patch(terms_.rights, path, steps);
  const auto copies = [](const Value& step) { return step.as_map().find("from") != nullptr; };
  const bool is_of_any_size = std::ranges::any_of(steps.as_list().items, copies);
  edit(is_of_any_size ? copy_limits().result_bytes : peer::weight_of(steps), [&] {
    terms_.host.commons().patch(path.as_list().items, steps);
    return Value();
  });
}

void GuestAccess::listen(peer::Link& link, const std::string& name, std::int64_t id) {
  check_event(terms_.rights, Right::subscribe, name);
  const auto forward = [link = link.shared_from_this(), id, kept = reserve(name.size())](const std::string& event,
                                                                                         const Value& payload) {
    link->notices().send(id, {event, without_objects(expand(payload, Pass::wire))});
  };
  link.notices().keep(id, terms_.host.commons().listen(name, forward));
}

void GuestAccess::emit(const std::string& name, const Value& payload) {
  check_event(terms_.rights, Right::emit, name);
  Errand::start(*this)->run([&] {
    terms_.host.commons().emit(name, payload);
    return Value();
  });
}

Value GuestAccess::edit(std::size_t weight, FunctionRef<Value()> write) {
  views_.note_growth(weight);
  return Errand::start(*this)->run(write);
}

std::shared_ptr<void> GuestAccess::reserve(std::size_t bytes) {
  const std::size_t limit = copy_limits().result_bytes;
  const bool is_too_much = (reserved_ += bytes) > limit;
  std::shared_ptr<void> reservation(nullptr, [self = shared_from_this(), bytes](void*) { self->reserved_ -= bytes; });
  if (is_too_much) throw Error::past_limit("memory that the daemon keeps for a sandbox", limit, "max-result-bytes");
  return reservation;
}

}  // namespace koine
