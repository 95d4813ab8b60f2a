#pragma once

#include "engines/php/crossing.h"

namespace koine::php {

/// Calls a function or constructor with the arguments of another language, each fitted to its parameter. A live list
/// or map that is passed by reference receives the changes. The result may be undefined.
Owned invoke(InPhp& php, zend_fcall_info_cache& callee, const Call& call);

}  // namespace koine::php
