#pragma once

#include <string>

#include "worker/control/descriptor.h"

namespace koine {

/// What a template prints. While it loads that is held back, for the error if it fails. Afterwards it goes to the log,
/// line by line. For one thread.
class TemplateOutput {
 public:
  TemplateOutput(std::string name, control::Descriptor pipe) : name_(std::move(name)), pipe_(std::move(pipe)) {}

  [[nodiscard]] int descriptor() const { return pipe_.get(); }
  /// False once no process is left to write.
  bool read();
  /// It has loaded.
  void release();
  /// It has failed.
  std::string take_tail();

 private:
  void log_lines(bool with_unfinished);

  const std::string name_;
  const control::Descriptor pipe_;
  std::string text_;
  bool is_held_ = true;
};

}  // namespace koine
