# frozen_string_literal: true

module Koine
  # The daemon owns the process's signals. A script's trap hears only those that its workspace sends to the process.
  module Signals
    RESERVED = %w[KILL STOP SEGV BUS ILL FPE VTALRM].map { Signal.list[it] }.freeze

    module Trapping
      def trap(signal, *command, &block)
        return super if Native.forked?
        raise ArgumentError, 'tried to create Proc object without a block' if command.empty? && block.nil?

        Signals.keep(Signals.number_of(signal), command.fetch(0, block))
      end
    end

    module Sending
      def kill(signal, *pids)
        handler = Signals.handler(signal) if !Native.forked? && pids.include?(Process.pid)
        return super if handler.nil? || handler == 'DEFAULT'

        others = pids - [Process.pid]
        super(signal, *others) unless others.empty?
        handler.call(Signals.number_of(signal)) if handler.respond_to?(:call)
        pids.size
      end
    end

    class << self
      def install
        Lifetime.override_kernel(Trapping)
        Signal.singleton_class.prepend(Trapping)
        Process.singleton_class.prepend(Sending)
      end

      def number_of(signal)
        return signal if Integer === signal

        name = signal.to_s.delete_prefix('SIG')
        Signal.list.fetch(name) { raise ArgumentError, "unsupported signal 'SIG#{name}'" }
      end

      # Gives the handler that it replaces.
      def keep(number, handler)
        raise ArgumentError, "can't trap reserved signal SIG#{Signal.signame(number)}" if RESERVED.include?(number)

        Kernel.at_exit { handler.call(0) } if number.zero? && handler.respond_to?(:call)
        traps.fetch(number, 'DEFAULT').tap { traps[number] = handler || 'IGNORE' }
      end

      def handler(signal) = (traps[number_of(signal)] unless signal == 0 || signal.to_s.start_with?('-'))

      private

      def traps = Native.current_scope&.traps || {}
    end
  end
end
