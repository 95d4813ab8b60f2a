# frozen_string_literal: true

module Koine
  # A continuation puts a whole stack back. The frames of the daemon and of other languages cannot be run twice.
  module Continuations
    BARRIERS = ObjectSpace::WeakKeyMap.new

    module Functions
      def callcc
        super do |continuation|
          BARRIERS[continuation] = Native.barrier
          yield continuation
        end
      end
    end

    module Calling
      def call(...)
        return super if BARRIERS[self] == Native.barrier

        raise 'continuation called across requests, or across a call between languages'
      end
      alias [] call
    end

    # Runs as the library loads.
    def self.install
      Unseen.before_kernel(Functions)
      Unseen.before(::Continuation, Calling)
    end
  end
end
