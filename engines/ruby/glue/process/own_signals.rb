# frozen_string_literal: true

module Koine
  # Signals in an isolated workspace. Ruby's handlers act only while the main thread is in Ruby, so a signal with no
  # trap keeps the system's action. One that a script sends itself still raises, as Ruby would have it.
  module OwnSignals
    SENT = ObjectSpace::WeakKeyMap.new

    module Trapping
      def trap(signal, *command, &)
        return super unless OwnSignals.raised(signal)

        command = ['SYSTEM_DEFAULT'] if command in ['DEFAULT' | 'SIG_DFL' | :DEFAULT | :SIG_DFL]
        before = super(signal, *command, &)
        String === before ? DisplayText.of(before).delete_prefix('SYSTEM_') : before
      end
    end

    module Sending
      def kill(signal, *pids)
        number = OwnSignals.raised(signal) if pids == [Process.pid]
        return super unless number && Native.unhandled?(number)

        Thread.main.raise(Signals.exception_for(number).tap { SENT[it] = true })
        1
      end
    end

    class << self
      def install
        Unseen.before_kernel(Trapping)
        Unseen.before(Signal.singleton_class, Trapping)
        Unseen.before(Process.singleton_class, Sending)
      end

      # The number of `signal`, if Ruby makes an exception of it.
      def raised(signal)
        number = Integer === signal ? signal : Signal.list[signal.to_s.delete_prefix('SIG')]
        number if Signals::RAISED.include?(number) && !Native.forked?
      end

      # Nothing has rescued `exception`.
      def uncaught(exception) = (Native.die_of(exception) if SENT.delete(exception))
    end
  end
end
