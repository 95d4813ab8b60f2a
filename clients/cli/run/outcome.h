#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace koine::cli {

/// What became of one step.
struct Outcome {
  enum class Verdict : std::uint8_t { passed, failed, skipped };

  std::string file;
  std::string name;
  int line = 1;
  Verdict verdict = Verdict::skipped;
  std::chrono::duration<double> time{};
  /// Of a failure.
  std::string type{};
  std::string message{};
  std::string trace{};
  std::string standard_output{};
  std::string standard_error{};
};

}  // namespace koine::cli
