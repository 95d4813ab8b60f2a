#include "daemon/session/services.h"

#include <random>

namespace koine {
namespace {

std::string random_name() {
  constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyz0123456789";
  std::random_device entropy;
  std::string name(12, ' ');
  for (char& letter : name) letter = letters[entropy() % letters.size()];
  return name;
}

}  // namespace

Services::Services(const Settings& settings, Runtime& runtime)
    : settings(settings), runtime(runtime), instance(random_name()), workspaces(*this) {}

}  // namespace koine
