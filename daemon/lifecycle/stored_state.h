#pragma once

#include <memory>

#include "store/store.h"

namespace koine {

class IoLoop;
class LocalCommons;
struct Settings;

/// The store that the settings ask for, which is yet to be loaded. Throws the cause.
std::unique_ptr<Store> open_store(const Settings& settings, LocalCommons& commons);

/// While it waits for a cluster, it turns `loop`, so that signals are heard.
void load_store(Store& store, Store::Loading loading, Threads& threads, const IoLoop& loop);

}  // namespace koine
