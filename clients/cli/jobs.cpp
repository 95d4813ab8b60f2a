// The command that looks after detached jobs.

#include <algorithm>

#include "clients/cli/commands.h"
#include "clients/cli/rpc/remote_error.h"
#include "clients/cli/rpc/results.h"

namespace koine::cli {
namespace {

bool is_live(const Json& row) { return row.at("state") == "queued" || row.at("state") == "running"; }

class DetachedJobs {
 public:
  explicit DetachedJobs(const Invocation& invocation) : options_(invocation.options), client_(invocation) {}

  void list() {
    const Json jobs = rows();
    std::vector<std::string> columns{"job", "workspace", "state", "method", "elapsed_ms"};
    if (!jobs.empty() && jobs.front().contains("node")) columns.emplace_back("node");
    print_rows(options_, columns, jobs);
  }

  void cancel(const std::string& job) {
    const Json was_live = client_.request("job.cancel", {{"job", job}}, usual_deadline(options_));
    if (options_.json) {
      print_line(serialize(was_live));
    } else if (was_live == false) {
      complain(job + " has already ended");
    }
  }

  void logs(const std::string& job) {
    read_output(job, [this](const Json& chunk) {
      options_.json ? print_line(serialize(chunk)) : client_.pass_on(chunk.at("stream"), chunk.at("text"));
    });
  }

  void wait(const std::string& job) {
    if (options_.follow) {
      read_output(job, [this](const Json& chunk) { client_.pass_on(chunk.at("stream"), chunk.at("text")); });
    }
    const Json result = await("job.wait", {{"job", job}});
    is_handle(result) && !options_.json ? print_object(job, result) : print_result(client_, options_, result);
  }

 private:
  Json rows() { return client_.request("job.list", Json::object(), usual_deadline(options_)); }

  /// Asks again where it is only the daemon's limit on one wait that has passed.
  Json await(std::string_view method, const Json& params) {
    for (;;) {
      try {
        return client_.request_in_workspace(method, params, deadline_);
      } catch (const RemoteError& error) {
        if (!error.is(ErrorCode::timed_out) || error.detail("waiting") != true) throw;
        if (options_.timeout > Timeout(0)) throw TimedOut("timed out: " + display(params.at("job")) + " goes on");
      }
    }
  }

  void read_output(const std::string& job, const std::function<void(const Json& chunk)>& take) {
    Json params{{"job", job}, {"since", 0}, {"wait", options_.follow}};
    for (bool is_done = false; !is_done;) {
      const Json part = await("job.output", params);
      if (part.contains("dropped")) complain(display(part.at("dropped")) + " bytes of the output are no longer kept");
      std::ranges::for_each(part.at("chunks"), take);
      params["since"] = part.at("next");
      is_done = !options_.follow || part.at("done") == true;
    }
  }

  /// Only the job's workspace can show its object, and it would do that after its other jobs.
  void print_object(const std::string& job, const Json& handle) {
    const Json all = rows();
    const auto own = std::ranges::find_if(all, [&](const Json& row) { return row.at("job") == job; });
    if (own == all.end()) return print_line(display(handle));
    const Json& workspace = own->at("workspace");
    const bool is_busy =
        std::ranges::any_of(all, [&](const Json& row) { return row.at("workspace") == workspace && is_live(row); });
    const Json showing{{"workspace", workspace}, {"target", handle}, {"as", "repr"}};
    print_line(display(is_busy ? handle : client_.request("get", showing, usual_deadline(options_))));
    client_.notify("release", {{"workspace", workspace}, {"refs", Json::array({handle})}}, soon());
  }

  const Options& options_;
  Client client_;
  const Deadline deadline_ = deadline_for(options_);
};

}  // namespace

int job(const Invocation& invocation) {
  const Options& options = invocation.options;
  const std::string& action = options.operands.front();
  const std::vector ids(options.operands.begin() + 1, options.operands.end());
  if (action == "list" && !ids.empty()) throw UsageError("'" + ids.front() + "' is one too many");
  if (action != "list" && ids.empty()) throw UsageError("job " + action + " needs a job's id");
  if (options.follow && action != "wait" && action != "logs") throw UsageError("--follow is only for wait and logs");
  DetachedJobs jobs(invocation);
  if (action == "list") jobs.list();
  const auto act = action == "wait"   ? &DetachedJobs::wait
                   : action == "logs" ? &DetachedJobs::logs
                                      : &DetachedJobs::cancel;
  int status = exit_status::success;
  for (const std::string& id : ids) {
    try {
      (jobs.*act)(id);
    } catch (const RemoteError& error) {
      error.report(options.json);
      if (status == exit_status::success) status = error.status();
    }
  }
  return status;
}

}  // namespace koine::cli
