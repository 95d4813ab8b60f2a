#include "host/api_functions.h"

#include "host/attachments.h"
#include "host/local_workspace.h"

namespace koine {

std::shared_ptr<LocalWorkspace> ApiContext::workspace() const {
  auto found = home ? home->lock() : LocalWorkspace::current();
  if (!found) throw Error(Fault::not_found, "this code runs for no workspace, or for one that has ended");
  return found;
}

std::shared_ptr<Attachments> ApiContext::attachments() const {
  for (const auto& owner : {home ? home->lock() : nullptr, LocalWorkspace::current()}) {
    if (owner && !owner->attachments()->closed()) return owner->attachments();
  }
  throw Error(Fault::not_found, "this code runs for no workspace, or for one that has ended");
}

const Value& Arguments::at(std::size_t index) const {
  if (index >= call.arguments.size()) throw Error(Fault::invalid, "too few arguments for koine." + std::string(usage));
  return call.arguments[index];
}

const std::string& Arguments::text(std::size_t index) const {
  if (!at(index).is(Value::Type::string)) refuse("a string", at(index));
  return at(index).as_string();
}

const Ref& Arguments::object(std::size_t index) const {
  if (!at(index).is(Value::Type::object)) refuse("an object", at(index));
  return at(index).as_object();
}

const Ref& Arguments::function(std::size_t index) const {
  if (call.block) return call.block;
  const Value& given = at(index);
  const bool callable = given.is(Value::Type::object) &&
                        (given.as_object()->kind() == Kind::function || given.as_object()->traits().callable);
  if (!callable) refuse("a function", given);
  return given.as_object();
}

void Arguments::refuse(std::string_view wanted, const Value& given) const {
  throw Error(Fault::invalid, "koine." + std::string(usage) + " takes " + std::string(wanted) + ", not " +
                                  std::string(describe(given.type())));
}

}  // namespace koine
