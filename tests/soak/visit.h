#pragma once

#include <cstddef>
#include <random>
#include <string>

#include "tests/soak/edits.h"
#include "tests/support/daemon.h"

namespace koine::test {

/// One connection's life: it loads the kits, makes random requests, checks each answer, and leaves in a random way.
/// `name` is this client's alone. Gives the number of answers checked, and throws at a wrong or missing one.
std::size_t visit(Client client, Containers& containers, const std::string& name, std::mt19937& random);

}  // namespace koine::test
