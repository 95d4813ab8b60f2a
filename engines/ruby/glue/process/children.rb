# frozen_string_literal: true

module Koine
  # Child processes, and the calls that would replace the daemon's own.
  module Children
    module Replacing
      def exec(...) = Native.forked? ? super(...) : Children.refuse('exec')
    end

    module Forking
      def daemon(...) = Native.forked? ? super(...) : Children.refuse('Process.daemon')

      def _fork
        super.tap { |pid| Children.settle if pid.zero? }
      end
    end

    class << self
      def install
        Lifetime.override_kernel(Replacing)
        Process.singleton_class.prepend(Replacing, Forking)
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
