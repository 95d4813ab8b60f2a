// Each program here prints five times of one runtime, with nothing of Koine's:
//   to give up its lock and take it back;
//   for a script to call native code that does so, with two integers;
//   the same with a string and a small map, which the native code does not even read;
//   for native code to take the lock, call a script's function with two integers and give the lock up;
//   the same with a string and a small map, which it makes in the runtime's quickest way.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <iostream>
#include <thread>

namespace koine::bench {

inline constexpr int steps_in_a_round = 30'000;

/// Prints the median of the seconds for each step, where `round` takes `steps_in_a_round` of them.
template <class Round>
void print_time_in(const Round& round) {
  // Until a process has had a second thread, the C library's mutexes skip their atomic instructions.
  std::thread([] {}).join();
  std::array<double, 5> rounds{};
  for (double& seconds : rounds) {
    const auto start = std::chrono::steady_clock::now();
    round();
    seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / steps_in_a_round;
  }
  std::ranges::sort(rounds);
  std::cout << rounds[rounds.size() / 2] << '\n' << std::flush;
}

template <class Step>
void print_time_of(const Step& step) {
  print_time_in([&] {
    for (int count = 0; count < steps_in_a_round; ++count) step();
  });
}

}  // namespace koine::bench
