#pragma once

#include <string>

#include "engines/php/crossing.h"

namespace koine::php {

class NativeObject;

void install_hooks();

/// Gives this one object handlers that announce assignments to `key`. Its class does not change.
void hook_property(InPhp& php, NativeObject& wrapper, zend_object* object, const std::string& key);
/// `object` is null where it has been lost.
void unhook_property(InPhp& php, NativeObject& wrapper, zend_object* object, const std::string& key);

}  // namespace koine::php
