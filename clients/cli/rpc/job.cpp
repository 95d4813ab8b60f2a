#include "clients/cli/rpc/job.h"

#include <fcntl.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>

#include "clients/cli/base/failure.h"
#include "clients/cli/base/text.h"

namespace koine::cli {
namespace {

Json own_environment() {
  Json variables = Json::object();
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const std::string_view name = text.substr(0, text.find('='));
    if (name.empty() || name.size() == text.size() || !is_utf8(name)) continue;
    variables.emplace(name, text_or_bytes(text.substr(name.size() + 1)));
  }
  return variables;
}

std::string own_folder() {
  std::error_code problem;
  std::string folder = std::filesystem::current_path(problem);
  if (problem) throw UsageError("cannot tell the working folder: " + problem.message());
  if (!is_utf8(folder)) throw UsageError("the working folder's name is not UTF-8");
  return folder;
}

Descriptor for_job(int opened) {
  if (opened < 0) throw UsageError(with_cause("cannot give the job a standard stream", errno));
  return Descriptor::adopt(opened);
}

Descriptor copy_of(int descriptor) { return for_job(fcntl(descriptor, F_DUPFD_CLOEXEC, 0)); }

}  // namespace

Json script_environment(const Options& options) {
  Json variables = Json::object();
  for (const std::string& entry : options.environment) {
    const auto equals = entry.find('=');
    const char* const value = equals == std::string::npos ? std::getenv(entry.c_str()) : &entry[equals + 1];
    if (equals == 0) throw UsageError("--env " + entry + " has no name");
    if (value == nullptr) throw UsageError("--env " + entry + " has no value, and no such variable is set");
    variables[entry.substr(0, equals)] = value;
  }
  return variables;
}

std::string chosen_template(const Options& options) {
  return options.template_name.value_or(std::string(environment("KOINE_TEMPLATE")));
}

bool runs_here(const Options& options, const Link& link) {
  if (options.here && link.unix_socket == nullptr) throw UsageError("--here needs a daemon on a Unix socket");
  return options.here || (link.is_default && !options.node);
}

Json opening_params(const Options& options, bool here) {
  Json params{{"env", script_environment(options)}, {"timeout_ms", 0}};
  if (const std::string name = chosen_template(options); !name.empty()) params["template"] = name;
  if (options.node) params["node"] = *options.node;
  if (!here) return params;
  Json variables = own_environment();
  variables.update(params["env"]);
  params["env"] = std::move(variables);
  params["replace_env"] = true;
  params["cwd"] = own_folder();
  params["umask"] = own_umask();
  return params;
}

std::vector<Descriptor> job_streams(const Invocation& invocation) {
  std::vector<Descriptor> streams;
  streams.push_back(shares_input(invocation) ? copy_of(STDIN_FILENO)
                                             : for_job(open("/dev/null", O_RDONLY | O_CLOEXEC)));
  if (invocation.options.junit_file) return streams;
  streams.push_back(copy_of(invocation.options.json ? STDERR_FILENO : STDOUT_FILENO));
  streams.push_back(copy_of(STDERR_FILENO));
  return streams;
}

std::vector<Descriptor> copies_of(const std::vector<Descriptor>& streams) {
  std::vector<Descriptor> copies;
  copies.reserve(streams.size());
  for (const Descriptor& stream : streams) copies.push_back(copy_of(stream.get()));
  return copies;
}

}  // namespace koine::cli
