#pragma once

namespace koine {
class Workspace;
}

namespace koine::peer {

/// What a KObject is besides, if it was made to go into one sandbox. A guarded link sends no other of this process.
class MadeForGuest {
 public:
  virtual ~MadeForGuest() = default;
  [[nodiscard]] virtual bool is_for(const Workspace& sandbox) const = 0;
};

}  // namespace koine::peer
