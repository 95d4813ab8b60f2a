// Prints the seconds that one reading of the JSON on standard input takes: by the daemon's reader, then by nlohmann's.
#include <chrono>
#include <iostream>
#include <iterator>
#include <nlohmann/json.hpp>

#include "protocol/json_reader.h"

namespace {

double seconds_for(const auto& read) {
  using Clock = std::chrono::steady_clock;
  const auto start = Clock::now();
  int rounds = 0;
  for (; Clock::now() - start < std::chrono::milliseconds(200); ++rounds) read();
  return std::chrono::duration<double>(Clock::now() - start).count() / rounds;
}

}  // namespace

int main() {
  const std::string text(std::istreambuf_iterator<char>(std::cin), {});
  std::cout << seconds_for([&] { return koine::read_json(text); }) << ' '
            << seconds_for([&] { return nlohmann::json::parse(text); }) << '\n';
}
