#include "tests/support/process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <sstream>
#include <thread>

namespace koine::test {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void become(const Command& command, const TemporaryFolder& files) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  dup2(open((files / "in").c_str(), O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  dup2(open((files / "out").c_str(), O_WRONLY | O_APPEND | O_CLOEXEC), STDOUT_FILENO);
  dup2(open((files / "err").c_str(), O_WRONLY | O_APPEND | O_CLOEXEC), STDERR_FILENO);
  if (!command.folder.empty()) fs::current_path(command.folder);
  for (const std::string& change : command.environment) putenv(const_cast<char*>(change.c_str()));
  std::vector<char*> arguments;
  arguments.reserve(command.arguments.size() + 1);
  for (const std::string& argument : command.arguments) arguments.push_back(const_cast<char*>(argument.c_str()));
  arguments.push_back(nullptr);
  execvp(arguments[0], arguments.data());
  std::perror(arguments[0]);
  _exit(127);
}

}  // namespace

fs::path build_folder() { return fs::canonical("/proc/self/exe").parent_path().parent_path(); }

fs::path project_folder() { return build_folder().parent_path(); }

std::string read_file(const fs::path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

void write_file(const fs::path& path, const std::string& text) {
  fs::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << text;
}

bool eventually(const std::function<bool()>& condition) {
  const auto until = std::chrono::steady_clock::now() + patience;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > until) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return true;
}

TemporaryFolder::TemporaryFolder() {
  std::string name = fs::temp_directory_path() / "koine-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make a temporary folder");
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

Process::Process(const Command& command) {
  write_file(files_ / "in", command.input);
  write_file(files_ / "out", "");
  write_file(files_ / "err", "");
  pid_ = fork();
  if (pid_ < 0) throw std::runtime_error("cannot fork");
  if (pid_ == 0) become(command, files_);
}

Process::~Process() {
  if (!running()) return;
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

bool Process::running() {
  if (int status = 0; !status_ && waitpid(pid_, &status, WNOHANG) == pid_) {
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return !status_;
}

void Process::signal(int number) {
  if (running()) kill(pid_, number);
}

int Process::wait() {
  if (!eventually([this] { return !running(); }))
    throw std::runtime_error("the process did not end:\n" + out() + err());
  return *status_;
}

Finished run(const Command& command) {
  Process process(command);
  const int status = process.wait();
  return {.status = status, .out = process.out(), .err = process.err()};
}

}  // namespace koine::test
