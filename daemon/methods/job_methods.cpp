#include "daemon/jobs/detached_job.h"
#include "daemon/jobs/detached_jobs.h"
#include "daemon/methods/common_params.h"
#include "daemon/methods/methods.h"
#include "daemon/session/connection.h"
#include "daemon/session/request_activity.h"
#include "daemon/session/services.h"
#include "daemon/session/workspace_queue.h"

namespace koine {
namespace {

WorkspaceOwner asker_of(const Request& request) { return WorkspaceOwner::of(request.connection().admission()); }

Value detach(const Request& request) {
  if (request.queue()->name().empty())
    wrong_param("detach", "go with a named workspace, since the connection's own ends with it");
  if (request.params().boolean("input", false)) wrong_param("detach", "not go with input: a job has no client to ask");
  if (request.brings_callback()) wrong_param("detach", "not go with a callback: a job has no client to call");
  if (request.holds_tag("result")) wrong_param("detach", "not go with an earlier result: a job is part of no batch");
  return Value::map({{"job", request.services().jobs->start(request)}});
}

std::shared_ptr<DetachedJob> job_of(const Request& request) {
  return request.services().jobs->find(asker_of(request), request.params().string("job"));
}

void tell_output(RequestActivity& reader) {
  const Params& params = reader.request().params();
  job_of(reader.request())->tell_output(reader, params.count("since", 0), params.boolean("wait", false));
}

Value list_jobs(Request& request) {
  const WorkspaceOwner asker = asker_of(request);
  std::vector<Value> rows;
  for (const auto& job : request.services().jobs->all(asker)) rows.push_back(job->describe(asker));
  return Value::list(std::move(rows));
}

}  // namespace

Method detachable(Method method) {
  method.spec.params.push_back(
      {"detach", ParamType::boolean, "Whether it answers {job} at once, and runs on in its named workspace."});
  Method detached{.spec = method.spec, .permission = method.permission, .starter = [](RequestActivity& asked) {
                    asked.answer_with([&] { return detach(asked.request()); });
                  }};
  // The job runs whatever becomes of earlier writes, so its client must learn of it.
  detached.spec.storing = Storing::ignored;
  method.detached = std::make_shared<const Method>(std::move(detached));
  return method;
}

void add_job_methods(MethodTable& methods) {
  const ParamSpec job{"job", ParamType::string, "The job's id.", true};
  methods.add({.spec = {.name = "job.wait",
                        .summary = "Wait for a detached job. This request's deadline or cancel does not stop it.",
                        .lane = Lane::control,
                        .params = {job, timeout_param()},
                        .result = "The job's result, or its error."},
               .permission = for_own_sandboxes,
               .starter = [](RequestActivity& waiter) { job_of(waiter.request())->tell_outcome(waiter); }});
  methods.add(
      {.spec = {.name = "job.output",
                .summary = "Read what a job has printed and displayed.",
                .lane = Lane::control,
                .params = {job,
                           {"since", ParamType::count, "An earlier answer's next. Default: the start."},
                           {"wait", ParamType::boolean, "Whether to wait until there is more, or the job has ended."},
                           timeout_param()},
                .result = "{chunks: [{stream, text}], next}. A display's chunk also has data. There is dropped where "
                          "output is no longer kept, and done with wait.",
                .storing = Storing::awaited},
       .permission = for_own_sandboxes,
       .starter = tell_output});
  methods.add(
      {.name = "job.cancel",
       .summary = "Stop a job.",
       .lane = Lane::control,
       .params = {job},
       .result = "Whether it was still unfinished.",
       .storing = Storing::ignored},
      [](Request& request) -> Value {
        return job_of(request)->cancel(Error(Fault::cancelled, "cancelled by a client"));
      },
      for_own_sandboxes);
  methods.add({.name = "job.list",
               .summary = "List the jobs, oldest first.",
               .lane = Lane::control,
               .result = "Rows with job, workspace, state, method and elapsed_ms.",
               .storing = Storing::awaited},
              list_jobs, for_own_sandboxes);
}

}  // namespace koine
