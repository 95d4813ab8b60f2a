# frozen_string_literal: true

module Koine
  # Scripts' threads work for the request that started them, and see the daemon's as little as may be.
  module Threads
    RAISE = Thread.instance_method(:raise)
    KILL = Thread.instance_method(:kill)
    WAKEUP = Thread.instance_method(:wakeup)
    START = Thread.method(:start)
    LIST = Thread.method(:list)
    # For each script's thread: the daemon's thread from which it descends, the workspace's identity, its block's place.
    Origin = Data.define(:main, :scope_id, :place)
    ORIGINS = ObjectSpace::WeakKeyMap.new
    STOP_TRACES = {}.compare_by_identity

    module Instances
      ruby2_keywords def initialize(*arguments, &block)
        return super unless block

        super(*arguments, &Threads.carrying(block))
        ORIGINS[self] = Threads.origin_for(block)
      end

      def raise(*arguments, **options)
        Native.interrupt_safely(self) { super(*arguments, **options) }
        nil
      end

      # To kill the main thread is to exit, and a request's thread is the main one to its script.
      def kill
        Native.interrupt_safely(self) { Native.daemon_thread?(self) ? RAISE.bind_call(self, SystemExit) : super() }
        self
      end
      alias terminate kill
      alias exit kill

      def to_s = super.sub(/ <internal:koine[^ ]+/) { ORIGINS[self]&.place&.then { " #{it.join(':')}" } }
      alias inspect to_s
    end

    module Statics
      ruby2_keywords def start(*arguments, &block)
        return super unless block

        super(*arguments, &Threads.carrying(block)).tap { ORIGINS[it] = Threads.origin_for(block) }
      end
      alias fork start

      def exit = current.kill
      def kill(thread) = Thread === thread ? thread.kill : super
      def main = Native.forked? ? super : Threads.origin.main

      def list
        return super if Native.forked?

        origin = Threads.origin
        [origin.main] | super.select { origin.scope_id && ORIGINS[it]&.scope_id == origin.scope_id } | [current]
      end

      def handle_interrupt(mask, &) = super(Hash.try_convert(mask)&.merge(Halt => :immediate), &)
    end

    class << self
      def install
        Unseen.before(Thread, Instances)
        Unseen.before(Thread.singleton_class, Statics)
        return if Native.isolated?

        Unseen.before(Thread, Native::ThreadMarks)
        Unseen.before(Fiber.singleton_class, Native::FiberMarks)
      end

      def origin = ORIGINS[Thread.current] || Origin.new(Thread.current, Native.current_scope&.object_id, nil)

      def origin_for(block)
        place = block.source_location
        (timer?(place) ? Origin.new(Thread.current, nil, nil) : origin).with(place:)
      end

      def restarts_itself?(thread) = timer?(ORIGINS[thread]&.place)

      # Native code takes no interrupts, so more would only pile up. Yet a thread that has raised one of two does not
      # look for the other until it is woken.
      def stop(thread, exception)
        thread.pending_interrupt?(Halt) ? WAKEUP.bind_call(thread) : RAISE.bind_call(thread, exception)
      rescue ThreadError
        nil # It has ended.
      end

      # Makes a stopped thread leave again at each line and call of `code`, so that its `ensure` blocks get nowhere.
      def add_stop_traces(code)
        code.compact.uniq.each do |compiled|
          next if STOP_TRACES.key?(compiled) || compiled.path.start_with?(GLUE_FOLDER, '<internal:')

          trace = TracePoint.new(:line, :call, :b_call) { Native.escape_if_insistent }
          trace.enable(target: compiled)
          STOP_TRACES[compiled] = trace
        rescue ArgumentError
          next # It has no such event.
        end
      end

      # No jump leads out of a Fiber, so it is killed, and the one that resumed it leaves as it wakes.
      def leave_fiber
        STOP_TRACES[Fiber] ||= TracePoint.new(:fiber_switch) { Native.escape_if_insistent }.tap(&:enable)
        Fiber.current.kill
        # A second stop may have cancelled the kill, and Ruby does not kill a Fiber twice.
        Fiber.yield
      end

      def remove_stop_traces = STOP_TRACES.keys.each { STOP_TRACES.delete(it).disable }

      # A thread that belongs to no request.
      def detached(&) = START.call { live(nil, &) }

      # The block of a new thread, made to run under the current Activity.
      def carrying(block)
        return block if Native.forked?

        activity = Native.activity unless timer?(block.source_location)
        origin = origin_for(block)
        life = lambda do |arguments|
          ORIGINS[Thread.current] = origin
          live(activity) { reporting { block.call(*arguments) } }
        end
        home_of(block).eval('->(life) { ->(*arguments) { life.(arguments) } }', __FILE__).call(life).ruby2_keywords
      end

      def end_all = kill_and_join(LIST.call.select { ORIGINS.key?(it) })

      # Waits for their `ensure` blocks, but not for another language's code.
      def kill_and_join(threads)
        killed = []
        threads.each do |thread|
          Native.interrupt_safely(thread) { killed << KILL.bind_call(thread) }
        end
        killed.each do |thread|
          thread.join
        rescue StandardError
          next # The thread has reported it.
        end
      end

      # Leaves a worker as a new thread would be.
      def forget
        thread = Thread.current
        return if thread.frozen?

        thread.keys.each { thread[it] = nil }
        thread.thread_variables.each { thread.thread_variable_set(it, nil) }
        thread.name = nil if thread.name
        thread.priority = 0
        Fiber.current.storage&.each_key { Fiber[it] = nil }
      end

      private

      # Timeout keeps one thread for the whole process, which must outlast the request that happened to start it.
      def timer?(place) = place&.first&.end_with?('/timeout.rb')

      # Ruby would report a failure only once the thread has left its request.
      def reporting
        yield
      rescue Stop, SystemExit
        raise
      rescue Exception => e
        thread = Thread.current
        if thread.report_on_exception
          thread.report_on_exception = false
          $stderr.write("#{thread} terminated with exception (report_on_exception is true):\n#{e.full_message}")
        end
        raise
      end

      # A thread has its own `$~` and `$_` only for the method in which its first block was written.
      def home_of(block)
        block.binding
      rescue ArgumentError
        binding # It is written in C.
      end

      def live(activity, &)
        Native.carry(activity, &)
      rescue Stop
        nil
      end
    end
  end
end
