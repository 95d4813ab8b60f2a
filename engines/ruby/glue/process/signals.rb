# frozen_string_literal: true

module Koine
  # The daemon owns the process's signals. One that a script sends to the process reaches only its own workspace.
  module Signals
    RESERVED = %w[SEGV BUS ILL FPE VTALRM].map { Signal.list[it] }.freeze
    UNCATCHABLE = %w[KILL STOP].map { Signal.list[it] }.freeze
    SPELLINGS = { '' => 'IGNORE', 'SIG_IGN' => 'IGNORE', 'SIG_DFL' => 'DEFAULT' }.freeze
    HIGHEST = 64
    # What Ruby does with a signal that has no trap. Any other ends it at once.
    RAISED = %w[INT HUP QUIT ALRM USR1 USR2 TERM].map { Signal.list[it] }.freeze
    IGNORED = %w[CHLD CONT URG WINCH PIPE VTALRM].map { Signal.list[it] }.freeze
    SUSPENDING = %w[STOP TSTP TTIN TTOU].map { Signal.list[it] }.freeze

    module Trapping
      def trap(signal, *command, &block)
        return super if Native.forked?
        raise ArgumentError, 'tried to create Proc object without a block' if command.empty? && block.nil?

        Signals.keep(Signals.number_of(signal), command.fetch(0, block))
      end
    end

    module Sending
      def kill(signal, *pids)
        return super if Native.forked? || pids.empty?

        signal = String.try_convert(signal) || signal
        to_groups = signal.to_s.start_with?('-')
        unsigned = Integer === signal ? signal.abs : signal.to_s.delete_prefix('-')
        number = Signals.number_of(to_groups ? unsigned : signal)
        return super unless number.between?(1, Signals::HIGHEST)

        pids.map { Reflection.integer(it) }.each do |pid|
          case to_groups ? -pid : pid
          when Process.pid then Signals.deliver(number)
          when 0, -Process.getpgrp
            Children.own.in_group(0).each { super(number, it) }
            Signals.deliver(number)
          else super(signal, pid)
          end
        end
        pids.size
      end
    end

    class << self
      def install
        Unseen.before_kernel(Trapping)
        Unseen.before(Signal.singleton_class, Trapping)
        Unseen.before(Process.singleton_class, Sending)
      end

      def number_of(signal)
        return signal if Integer === signal

        name = Symbol === signal ? signal.name : String.try_convert(signal)
        raise ArgumentError, "bad signal type #{Reflection.type_of(signal)}" unless name

        name = name.delete_prefix('SIG')
        Signal.list.fetch(name) { raise ArgumentError, "unsupported signal 'SIG#{name}'" }
      end

      # Gives the handler that it replaces.
      def keep(number, handler)
        raise ArgumentError, "invalid signal number (#{number})" unless number.between?(0, HIGHEST)
        raise ArgumentError, "can't trap reserved signal: SIG#{Signal.signame(number)}" if RESERVED.include?(number)
        raise Errno::EINVAL, "SIG#{Signal.signame(number)}" if UNCATCHABLE.include?(number)

        handler = SPELLINGS.fetch(handler.to_s, handler.to_s) if String === handler || Symbol === handler
        Lifetime.trap_exit(handler) if number.zero?
        traps.fetch(number, 'DEFAULT').tap { traps[number] = handler }
      end

      def deliver(number)
        case (handler = traps.fetch(number, 'DEFAULT'))
        when 'IGNORE', nil then nil
        when 'DEFAULT' then RAISED.include?(number) ? raise_signal(number) : act_as_system(number)
        when 'SYSTEM_DEFAULT' then act_as_system(number)
        when 'EXIT' then Thread.main.raise(SystemExit)
        when String then Native.current_scope.evaluate(handler, nil)
        else handler.call(number)
        end
      end

      def exception_for(number) = number == Signal.list['INT'] ? Interrupt.new('') : SignalException.new(number)

      private

      # Where nothing rescues it, the request ends with the status that a shell would report.
      def raise_signal(number)
        Thread.main.raise(Errors.remember(exception_for(number), Native.exit_origin(128 + number), false))
      end

      def act_as_system(number)
        raise Errno::EPERM, 'that signal would suspend the daemon that runs this script' if SUSPENDING.include?(number)

        Thread.main.raise(SystemExit.new(128 + number)) unless IGNORED.include?(number)
      end

      def traps = Native.current_scope&.traps || {}
    end
  end
end
