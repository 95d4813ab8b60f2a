#include "worker/serving/service.h"

#include "kobject/observe/unfinished.h"
#include "peer/commons.h"
#include "worker/serving/guest.h"

namespace koine {

Service::Service()
    : link_(std::make_shared<peer::Link>(peer::Link::Side::guest)), commons_(peer::make_remote_commons(link_)) {}

void Service::prepare() { link_->start_thread(); }

void Service::serve(ScriptHost& host, const Terms& terms) {
  take_unfinished_work([&host](std::function<void()> work) { host.jobs().add({}, std::move(work)); });
  WorkerOutput& output = *new WorkerOutput(*link_, terms.has_callers_output);
  const auto guest = std::make_shared<Guest>(host, *link_, output, terms.give_up, terms.is_watched);
  link_->connect(terms.socket, host.threads(), {.listeners = host.settings().most_attachments}, guest);
  output.start();
  terms.when_connected();
  link_->serve_own_turns();
  guest->end_alone();
}

}  // namespace koine
