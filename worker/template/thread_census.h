#pragma once

namespace koine {

// A template notes which library starts each thread, until it has loaded.

/// The libraries that have started one so far are runtimes, and `Engine::freeze` answers for their threads.
void trust_threads_so_far();

/// Ends the census. Throws where a thread still runs whose library has no fork handler to start it again.
void refuse_threads_lost_at_fork();

}  // namespace koine
