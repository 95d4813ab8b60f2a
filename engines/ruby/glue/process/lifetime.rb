# frozen_string_literal: true

module Koine
  # Exit hooks, which wait for the daemon to stop.
  module Lifetime
    # A hook may use its workspace's names in every language, so it holds a lease on that workspace.
    Hook = Data.define(:block, :scope, :lease)
    HOOKS = []

    module Functions
      def at_exit(&block)
        return super if Native.forked? || block.nil?

        scope = Variables.scope
        HOOKS << Hook.new(block, scope, scope && Native.lease(scope))
        block
      end
    end

    class << self
      def install = override_kernel(Functions)

      # Puts `functions` before Kernel's, both as private methods of every object and as `Kernel.name`.
      def override_kernel(functions)
        Kernel.singleton_class.prepend(functions)
        hidden = functions.dup
        hidden.__send__(:private, *hidden.instance_methods)
        Kernel.prepend(hidden)
      end

      def collect = GC.start

      # The status that the last `exit` asked for, or nil. A hook may add others.
      def run_exit_hooks
        status = nil
        while (hook = HOOKS.pop)
          begin
            Variables.exiting = hook.scope
            ARGV.replace(hook.scope.top_level::ARGV) if hook.scope&.top_level&.const_defined?(:ARGV, false)
            hook.block.call
          rescue SystemExit => e
            status = e.status
          rescue StandardError, ScriptError, SystemStackError => e
            Native.log_failure('a Ruby exit hook failed', e)
            status = 1
          end
        end
        flush_files
        status
      end

      private

      # The daemon ends without Ruby's finalizers, which would have done this.
      def flush_files
        ObjectSpace.each_object(File) do |file|
          file.flush
        rescue IOError, SystemCallError
          next
        end
      end
    end
  end
end
