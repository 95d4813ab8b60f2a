# frozen_string_literal: true

module Koine
  class Program
    # Ruby finds a deadlock only when all its threads wait, and the engine's never count as waiting.
    module Deadlocks
      POLL_SECONDS = 0.25
      FATAL = Exception.subclasses.find { it.name == 'fatal' }
      DESCRIBE = Thread.instance_method(:to_s)

      class << self
        # The block says whether something outside Ruby could still wake the program.
        def watch
          watcher = Thread.new do
            before = nil
            while sleep(POLL_SECONDS) && !yield
              now = standstill
              Thread.main.raise(FATAL, 'No live threads left. Deadlock?') if now && now == before
              before = (now unless now == before)
            end
          end
          Native.hide_thread(watcher)
        end

        private

        # Where every thread waits with no timeout, how often each has run. One that was woken may not look so yet.
        def standstill
          threads = Thread.list
          return unless Ractor.count == 1 && threads.all? { DESCRIBE.bind_call(it).end_with?(' sleep_forever>') }

          states = threads.map { File.binread("/proc/self/task/#{it.native_thread_id}/status") }
          states.map { it.scan(/ctxt_switches:.*/) } if states.all?(/^State:\s+S/)
        rescue SystemCallError
          nil # One has just ended.
        end
      end
    end
  end
end
