#pragma once

#include <functional>
#include <string>
#include <vector>

#include "kobject/path.h"

namespace koine {

/// Says that `key` of an ordinary object changes whenever one of `paths` under it does, besides those said before.
/// It holds for as long as this KObject lives, so keep a Ref. May enter engines, so hold no lock.
void add_dependencies(const Ref& object, const std::string& key, const std::vector<Path>& paths);

/// The same for an object of any kind. It holds at least until the result is called.
std::function<void()> declare_dependencies(const Ref& object, const std::string& key, const std::vector<Path>& paths);

std::vector<Path> dependencies_of(const KObject& object, const std::string& key);

}  // namespace koine
