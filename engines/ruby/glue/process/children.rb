# frozen_string_literal: true

module Koine
  # Child processes, and the calls that would replace the daemon's own.
  module Children
    POLL_SECONDS = 0.005

    module Functions
      def spawn(...) = Children.adopt(super(...))
      def exec(...) = Native.forked? ? super(...) : Children.refuse('exec')
    end

    module Forking
      def daemon(...) = Native.forked? ? super(...) : Children.refuse('Process.daemon')

      def _fork = super.tap { |pid| pid.zero? ? Children.settle : Children.adopt(pid) }
      def detach(pid) = super.tap { Children.own&.delete(pid) }
    end

    # To wait for any child would take those of other workspaces and languages from them.
    module Waiting
      def wait(pid = -1, flags = 0)
        own = Children.own or return super
        return super.tap { own.delete(it) } if pid.positive?

        until (ended = own.to_a.find { Children.reaped?(it, flags) })
          raise Errno::ECHILD if own.empty?
          return if flags.to_i.anybits?(Process::WNOHANG)

          sleep POLL_SECONDS
        end
        ended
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

    class << self
      def install
        Lifetime.override_kernel(Functions)
        Process.singleton_class.prepend(Functions, Forking, Waiting)
      end

      def own = (Native.current_scope&.children unless Native.forked?)
      def adopt(pid) = pid.tap { own&.add(pid) }

      def reaped?(pid, flags)
        Process.wait(pid, flags.to_i | Process::WNOHANG)
      rescue Errno::ECHILD
        own.delete(pid)
        false
      end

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
