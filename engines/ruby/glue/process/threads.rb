# frozen_string_literal: true

module Koine
  # Scripts' threads work for the request that started them, and see the daemon's as little as may be.
  module Threads
    RAISE = Thread.instance_method(:raise)
    START = Thread.method(:start)
    # For each script's thread, the daemon's thread from which it descends and the workspace's identity.
    Origin = Data.define(:main, :scope_id)
    ORIGINS = ObjectSpace::WeakKeyMap.new
    SNARES = {}.compare_by_identity

    module Instances
      ruby2_keywords def initialize(*arguments, &block)
        return super unless block

        super(*arguments, &Threads.carrying(block))
        ORIGINS[self] = Threads.origin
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
    end

    module Statics
      ruby2_keywords def start(*arguments, &block)
        block ? super(*arguments, &Threads.carrying(block)).tap { ORIGINS[it] = Threads.origin } : super
      end
      alias fork start

      def exit = current.kill
      def kill(thread) = thread.kill
      def main = Native.forked? ? super : Threads.origin.main

      def list
        return super if Native.forked?

        origin = Threads.origin
        [origin.main] | super.select { origin.scope_id && ORIGINS[it]&.scope_id == origin.scope_id } | [current]
      end

      def handle_interrupt(mask, &) = super(mask.to_hash.merge(Halt => :immediate), &)
    end

    class << self
      def install
        Thread.prepend(Instances)
        Thread.singleton_class.prepend(Statics)
      end

      def origin = ORIGINS[Thread.current] || Origin.new(Thread.current, Native.current_scope&.object_id)

      # Native code takes no interrupts, so more would only pile up.
      def stop(thread, exception) = (RAISE.bind_call(thread, exception) unless thread.pending_interrupt?(Halt))

      # Makes a stopped thread leave again at each line and call of `code`, so that its `ensure` blocks get nowhere.
      def lay_snares(code)
        code.compact.uniq.each do |compiled|
          next if SNARES.key?(compiled) || compiled.path.start_with?(GLUE_FOLDER, '<internal:')

          snare = TracePoint.new(:line, :call, :b_call) { Native.escape_if_insistent }
          snare.enable(target: compiled)
          SNARES[compiled] = snare
        rescue ArgumentError
          next # It has no such event.
        end
      end

      # No jump leads out of a Fiber, so it is killed, and the one that resumed it leaves as it wakes.
      def leave_fiber
        SNARES[Fiber] ||= TracePoint.new(:fiber_switch) { Native.escape_if_insistent }.tap(&:enable)
        Fiber.current.kill
      end

      def lift_snares = SNARES.keys.each { SNARES.delete(it).disable }

      # A thread that belongs to no request.
      def detached(&) = START.call { live(nil, &) }

      # The block of a new thread, made to run under the current Activity.
      def carrying(block)
        return block if Native.forked?

        # Timeout keeps one thread for the whole process, which must outlast the request that happened to start it.
        timer = block.source_location&.first&.end_with?('/timeout.rb')
        activity = Native.activity unless timer
        origin = timer ? Origin.new(Thread.current, nil) : self.origin
        proc do |*arguments|
          ORIGINS[Thread.current] = origin
          live(activity) { block.call(*arguments) }
        end.ruby2_keywords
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

      def live(activity, &)
        Native.carry(activity, &)
      rescue Stop
        nil
      end
    end
  end
end
