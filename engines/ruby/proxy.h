#pragma once

#include <cstddef>

#include "engines/ruby/crossing.h"
#include "kobject/kobject.h"

namespace koine::ruby {

/// The one `Koine::Proxy` of another language's object. That of a class is a real Class: see classes.h.
VALUE proxy_for(InRuby& ruby, const Ref& object);

/// Null for anything but a proxy. Valid while the proxy lives.
const Ref* target_of(VALUE object);

/// Needs no lock.
std::size_t count_proxies();

void define_proxies();

}  // namespace koine::ruby
