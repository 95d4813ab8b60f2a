#pragma once

#include <memory>

#include "kobject/value.h"

namespace koine {

class GuestAccess;
class RegistryView;

/// Stands in a sandbox for whatever function is at `key` of `holder` when it is called, and can do nothing else. Plain
/// data goes in, and that or a promise of it comes out.
Ref make_guest_function(std::shared_ptr<GuestAccess> access, std::shared_ptr<RegistryView> holder, Value key);

}  // namespace koine
