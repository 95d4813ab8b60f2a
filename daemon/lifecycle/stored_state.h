#pragma once

#include <memory>

#include "store/store.h"

namespace koine {

class Registry;
struct Settings;

/// The store that the settings ask for, which is yet to be loaded. Throws the cause.
std::unique_ptr<Store> open_store(const Settings& settings, const Registry& registry);

}  // namespace koine
