# frozen_string_literal: true

require_relative "methods"

module KoineClient
  # Requests that go in one message and run in order. It is no transaction: a failure stops only the members that
  # use that result.
  class Batch < Methods
    # A request of a batch. Later members may use it as a value or as a place.
    class Member
      include Remote

      def initialize(request)
        @request = request
      end

      def __place__ = Place.new(earlier: @request.id)

      def result
        raise Error, "a batch is sent when its block ends, so this has no result yet" unless @request.done?

        @request.result
      end
    end

    def self.run(context)
      requests = []
      yield new(context, requests)
      return [] if requests.freeze.empty?

      context.connection.submit(requests)
      requests.each(&:wait).map(&:result)
    ensure
      requests.reverse_each { _1.cancel unless _1.done? }
    end

    def initialize(context, requests)
      super(context)
      @requests = requests
    end

    private

    def dispatch(request)
      raise Error, "this batch has been sent already" if @requests.frozen?

      request.batch = @requests << request
      Member.new(request)
    end
  end
end
