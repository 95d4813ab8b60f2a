#pragma once

namespace koine::php {

/// Makes `instanceof` and `catch` ask a foreign class about a foreign object or error. They do not autoload, and a
/// stand-in's ancestors are not those of its class.
void install_class_tests();

}  // namespace koine::php
