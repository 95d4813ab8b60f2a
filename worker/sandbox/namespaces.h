#pragma once

#include "worker/control/descriptor.h"

// A sandbox's template, keepers and gateways are root of an outer user namespace, which gives them power over the
// sandboxes and none over the machine. Each guest is an ordinary user of an inner one. All of these throw Error, and
// need a process with one thread.
namespace koine::sandbox {

/// Enters the outer user namespace, where this program's file is read-only, and starts it again from there.
/// Otherwise a guest could change that file's mode through /proc/self/exe.
[[noreturn]] void restart_in_outer_namespace(const char* role, const char* name);

/// Later children are in a new process namespace. Gives its first, which reaps orphans and whose death kills all there.
int start_process_namespace();

/// Mounts, host name, IPC, and a network that has only a loopback of its own.
void enter_own_namespaces();
/// Has that loopback take packets for any address, so that the gateway can answer there.
void route_all_to_loopback();

/// Gives up every capability for good. `self` is /proc/self, from before the mounts changed.
void become_guest_user(const control::Descriptor& self);

}  // namespace koine::sandbox
