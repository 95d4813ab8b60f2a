#pragma once

namespace koine {

/// The read ends of the pipes behind descriptors 1 and 2. They do not block.
struct OutputPipes {
  int out = -1;
  int err = -1;
};

}  // namespace koine
