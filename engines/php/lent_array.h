#pragma once

#include "engines/php/crossing.h"

namespace koine::php {

/// A live list or map, as a real array behind a PHP reference, for the length of one call.
class LentArray {
 public:
  /// With `may_become_proxy`, a reference that the callee keeps is pointed at the live container afterwards.
  LentArray(InPhp& php, Ref container, bool may_become_proxy);

  [[nodiscard]] Owned reference() const;
  /// Makes what PHP changed one edit of the container. Throws where the container cannot take it.
  void give_back(InPhp& php);

 private:
  [[nodiscard]] Value as_revised(InPhp& php, zval* array) const;

  Ref container_;
  Ref revision_;
  Value seen_;
  Owned reference_;
  bool may_become_proxy_;
};

}  // namespace koine::php
