// soak [SECONDS [CLIENTS [SEED]]]: many clients at once against one daemon, with every answer checked.
#include <atomic>
#include <iostream>
#include <mutex>
#include <numeric>
#include <span>
#include <thread>

#include "tests/soak/mishap.h"
#include "tests/soak/visit.h"
#include "tests/support/ending.h"

using namespace koine::test;

namespace {

/// Heaps and JIT caches are still growing in a shorter run, so its memory is only reported.
constexpr std::size_t seconds_to_judge_memory = 300;

double resident_mebibytes(pid_t process) {
  const std::string status = read_file("/proc/" + std::to_string(process) + "/status");
  const std::size_t field = status.find("VmRSS:");
  return field == std::string::npos ? 0 : std::stod(status.substr(field + 6)) / 1024;
}

double mean_of_third(std::span<const double> samples, std::size_t which) {
  const auto third = samples.subspan(which * samples.size() / 3, samples.size() / 3);
  return std::reduce(third.begin(), third.end()) / static_cast<double>(third.size());
}

class Soak {
 public:
  bool run(std::size_t seconds, std::size_t clients, unsigned seed) {
    std::vector<double> memory;
    {
      std::vector<std::jthread> threads;
      while (threads.size() < clients)
        threads.emplace_back(std::bind_front(&Soak::keep_visiting, this, seed, threads.size()));
      while (memory.size() < seconds && !failed_) {
        std::this_thread::sleep_for(std::chrono::seconds(1));
        memory.push_back(resident_mebibytes(daemon_.process().pid()));
        if (memory.size() % 30 == 0)
          std::cout << memory.size() << " s: " << answers_ << " answers, " << memory.back() << " MiB\n" << std::flush;
      }
      over_ = true;
    }
    if (!failed_) check_end(memory);
    if (failed_) std::cout << last_words(daemon_);
    return !failed_;
  }

 private:
  void keep_visiting(unsigned seed, std::size_t number) try {
    std::seed_seq seeds{std::size_t{seed}, number};
    std::mt19937 random(seeds);
    for (; !over_; ++visits_) {
      if (random() % 8 == 0) mishap(connect(), random);
      answers_ += visit(connect(), containers_, "client " + std::to_string(number), random);
    }
  } catch (const std::exception& error) {
    fail("client " + std::to_string(number) + ": " + error.what());
  }

  Client connect() {
    const std::lock_guard lock(mutex_);
    return daemon_.connect();
  }

  void fail(const std::string& reason) {
    const std::lock_guard lock(mutex_);
    failed_ = true;
    std::cout << "FAILED: " << reason << '\n' << std::flush;
  }

  void check_end(const std::vector<double>& memory) try {
    const double middle = mean_of_third(memory, 1);
    const double last = mean_of_third(memory, 2);
    std::cout << answers_ << " answers on " << visits_ << " connections, none wrong or missing. Memory: " << middle
              << " MiB in the middle third, " << last << " MiB in the last\n";
    if (memory.size() >= seconds_to_judge_memory && last > middle * 1.1) fail("memory grew by more than 10%");

    Client client = connect();
    Json status;
    const auto nothing_is_left = [&] {
      status = client.ask("status");
      return status["workspaces"] == 0 && status["handles"] == 0 && status["connections"] == 1;
    };
    if (!eventually(nothing_is_left)) fail("something outlived its client: " + status.dump());
    stop_cleanly(daemon_);
  } catch (const std::exception& error) {
    fail(error.what());
  }

  // With more threads than cores a stop can be slow, and this run judges only whether it comes.
  Daemon daemon_{{"--give-up-ms", "30000", "--background-ms", "30000"}};
  Containers containers_{daemon_.connect()};
  std::mutex mutex_;
  std::atomic<std::size_t> answers_ = 0;
  std::atomic<std::size_t> visits_ = 0;
  std::atomic<bool> over_ = false;
  std::atomic<bool> failed_ = false;
};

}  // namespace

int main(int count, char** arguments) {
  const auto number = [&](int at, std::size_t otherwise) { return at < count ? std::stoul(arguments[at]) : otherwise; };
  const std::size_t seconds = std::max<std::size_t>(number(1, 600), 3);
  const std::size_t clients = number(2, 64);
  const auto seed = static_cast<unsigned>(number(3, std::random_device()()));
  std::cout << seconds << " s, " << clients << " clients, seed " << seed << '\n' << std::flush;
  return Soak().run(seconds, clients, seed) ? 0 : 1;
}
