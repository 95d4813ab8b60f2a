#include "daemon/session/services.h"

#include <random>

namespace koine {
namespace {

std::string random_name() {
  constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyz0123456789";
  std::random_device entropy;
  std::string name(instance_length, ' ');
  for (char& letter : name) letter = letters[entropy() % letters.size()];
  return name;
}

}  // namespace

Services::Services(const Settings& settings, MethodTable& methods, LocalCommons& commons, Store& store,
                   ScriptHost& host)
    : settings(settings),
      methods(methods),
      commons(commons),
      store(store),
      host(host),
      threads(host.threads()),
      instance(random_name()),
      workspaces(*this) {}

}  // namespace koine
