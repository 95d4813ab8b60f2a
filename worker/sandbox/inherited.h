#pragma once

#include <sys/types.h>

#include <filesystem>
#include <vector>

namespace koine::sandbox {

/// The descriptors that a child has from its template, each of which leads outside the sandbox.
class InheritedDescriptors {
 public:
  /// Notes those that are open now.
  InheritedDescriptors();

  /// Inside the sandbox: opens each file again if it is in reach, and puts /dev/null in place of all else.
  /// The runtimes make their pipes and pollers anew after a fork. Throws Error.
  void replace_all_but(std::initializer_list<int> kept) const;

 private:
  struct Open {
    int number;
    std::filesystem::path path;
  };

  std::vector<Open> open_;
};

/// In a template that has loaded. Throws where it has memory that its children would all write, or write to a file.
void refuse_shared_mappings();

}  // namespace koine::sandbox
