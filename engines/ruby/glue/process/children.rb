# frozen_string_literal: true

module Koine
  # Child processes, and the calls that would replace the daemon's own.
  module Children
    POLL_SECONDS = 0.005

    # The children that a workspace has yet to wait for.
    class Brood
      def initialize
        @pids = Set.new
        # Closing one of these waits for its child.
        @pipes = ObjectSpace::WeakMap.new
      end

      def add(pid) = pid.tap { @pids.add(pid) }
      def add_pipe(pipe) = pipe.tap { @pipes[pipe.pid] = pipe if pipe }

      def delete(pid)
        @pids.delete(pid)
        @pipes.delete(pid)
      end

      def all = @pids.to_a + @pipes.keys.reject { @pipes[it]&.closed? }

      # 0 is the daemon's.
      def in_group(group)
        all.select do |pid|
          Process.getpgid(pid) == (group.nonzero? || Process.getpgrp)
        rescue Errno::ESRCH
          false
        end
      end

      # Waits for one of those that `wanted` means to `waitpid`. The block tries one without waiting.
      def wait(wanted, flags)
        loop do
          pids = wanted == -1 ? all : in_group(-wanted)
          raise Errno::ECHILD if pids.empty?

          missed = pids.count do |pid|
            result = yield(pid, flags | Process::WNOHANG) and return result
          rescue Errno::ECHILD
            delete(pid)
            true
          end
          next if missed.positive?
          return if flags.anybits?(Process::WNOHANG)

          sleep POLL_SECONDS
        end
      end
    end

    module Functions
      def spawn(...) = Children.own.add(super(...))
      def exec(...) = Native.forked? ? super(...) : Children.refuse('exec')
    end

    module Leaving
      def _fork = super.tap { Children.settle if Native.forked? && it.zero? }
    end

    module Forking
      def daemon(...) = Native.forked? ? super(...) : Children.refuse('Process.daemon')

      def _fork = super.tap { Children.own.add(it) unless it.zero? }
      def detach(pid) = super.tap { Children.own.delete(pid) }
    end

    # To wait for any child would take those of other workspaces and languages from them.
    module Waiting
      def wait(pid = -1, flags = 0)
        return super if Native.forked?
        return super.tap { Children.ended(Process.last_status) if it } if Reflection.integer(pid).positive?

        Children.own.wait(Reflection.integer(pid), flags.to_i) { |child, hasty| wait(child, hasty) }
      end
      alias waitpid wait

      def wait2(...) = wait(...)&.then { [it, Process.last_status] }
      alias waitpid2 wait2

      def waitall
        ended = []
        loop { ended << wait2 }
      rescue Errno::ECHILD
        ended
      end
    end

    module StatusWaiting
      def wait(pid = -1, flags = 0)
        return super if Native.forked?
        return super.tap { Children.ended(it) if it } if Reflection.integer(pid).positive?

        Children.own.wait(Reflection.integer(pid), flags.to_i) do |child, hasty|
          wait(child, hasty).tap { raise Errno::ECHILD if it&.pid == -1 }
        end
      rescue Errno::ECHILD
        super(Process.pid) # The status that says so, since no process is its own child.
      end
    end

    module Piping
      ruby2_keywords def popen(*arguments)
        return Children.own.add_pipe(super) unless block_given?

        super { |pipe| yield Children.own.add_pipe(pipe) }
      end
    end

    module Terminals
      def spawn(...) = super.tap { |_, _, pid| Children.own.add(pid) if pid }
    end

    class << self
      def install
        Unseen.before(Process.singleton_class, Leaving)
        return if Native.isolated?

        Unseen.before_kernel(Functions)
        Unseen.before(Process.singleton_class, Functions, Forking, Waiting)
        Unseen.before(Process::Status.singleton_class, StatusWaiting)
        Unseen.before(IO.singleton_class, Piping)
      end

      # Code that runs for no workspace has children too.
      def own = (Native.current_scope&.children unless Native.forked?) || (@others ||= Brood.new)
      def ended(status) = (own.delete(status.pid) unless status.stopped?)

      def refuse(call)
        raise NotImplementedError, "#{call} would replace the daemon that runs this script; use system, spawn or fork"
      end

      # In a new child, which must not keep the daemon's connections open.
      def settle
        own = ObjectSpace.each_object(IO).filter_map do |io|
          io.fileno
        rescue IOError
          nil
        end
        sockets = Dir.children('/proc/self/fd').select { File.socket?("/proc/self/fd/#{it}") }.map(&:to_i)
        Native.leave_daemon(sockets - own)
      end
    end
  end
end
