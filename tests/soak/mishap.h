#pragma once

#include <random>

#include "tests/support/client.h"

namespace koine::test {

/// An isolated workspace that has a child and observes what the other clients write, and then crashes, hangs or is
/// killed. Throws at a wrong answer, or where a process is left.
void mishap(Client client, std::mt19937& random);

}  // namespace koine::test
