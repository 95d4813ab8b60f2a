#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <iostream>
#include <thread>

namespace koine::bench {

/// Prints the median of the seconds that `give_up_and_take_back` takes.
template <class Step>
void print_time_of(const Step& give_up_and_take_back) {
  constexpr int count = 100'000;
  // Until a process has had a second thread, the C library's mutexes skip their atomic instructions.
  std::thread([] {}).join();
  std::array<double, 7> rounds{};
  for (double& seconds : rounds) {
    const auto start = std::chrono::steady_clock::now();
    for (int step = 0; step < count; ++step) give_up_and_take_back();
    seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / count;
  }
  std::ranges::sort(rounds);
  std::cout << rounds[rounds.size() / 2] << '\n' << std::flush;
}

}  // namespace koine::bench
