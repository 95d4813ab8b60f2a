# frozen_string_literal: true

require_relative "replica"
require_relative "values"

module KoineClient
  # What the daemon keeps sending. It starts again by itself after a reconnect.
  class Subscription
    # What ended it, if it ended by itself.
    attr_reader :error

    def initialize(context, listener)
      @context = context
      @connection = context.connection
      @listener = listener
    end

    # False once it is closed, and while the connection is down.
    def live? = !@closed && !@link.nil? && @link.open?

    def close
      @closed = true
      @connection.unroute(self, @link, @id)
      nil
    end

    def inspect = "#<#{self.class} #{live? ? "live" : "not live"}>"

    # The rest is for the client and its connection.

    def start
      request = opening
      @connection.submit([request])
      request.result
      started = self
    ensure
      close unless started
    end

    def resumption = opening.tap { |request| request.on_failure = -> { abandon(_1) unless _1.is_a?(ConnectionLost) } }

    def hear(notification)
      take(notification)
    rescue Error => e
      abandon(e)
    end

    def abandon(error)
      return if @closed

      @error = error
      close
      warn "koine_client: a subscription has ended: #{error.message}"
    end

    private

    def opening
      request = ask
      request.reader = lambda do |reply|
        begin_with(reply)
        @connection.route(self, @link = request.link, @id = reply["subscription"])
        close if @closed
      end
      request
    end

    def begin_with(_reply) = nil
    def tell(*arguments) = @listener && @connection.notify { @listener.call(*arguments) unless @closed }
  end

  # Hears events.
  class Listener < Subscription
    def initialize(context, name, listener)
      super(context, listener)
      @name = name
    end

    private

    def ask = @context.request("subscribe", { name: @name })
    def take(event) = tell(@context.decode(event["payload"]), event["name"])
  end

  # A local copy of the value at a place, kept up to date.
  class Mirror < Subscription
    def initialize(context, place, listener)
      super(context.around(place), listener)
      @place = place
      # The changes that wait until the replica has rested.
      @untold = []
      @telling = Mutex.new
      @decoder = Decoder.new do |tag|
        @has_proxies = true
        @context.proxy(tag)
      end
    end

    # A snapshot, to be read only. A change makes a new one, which shares the unchanged parts.
    def value = error ? raise(error) : @replica.snapshot

    private

    # Proxies may have died with the last connection, and only a whole value brings new ones.
    def ask = @context.request("observe", @cursor && !@has_proxies ? { since: @cursor } : {}, @place)

    def begin_with(reply)
      return if reply["resumed"]

      @has_proxies = false
      return take(reply.merge("patch" => [{ "op" => "replace", "path" => "", "value" => reply["value"] }])) if @cursor

      @replica = Replica.new(@decoder.decode(reply["value"]))
      @cursor = reply["cursor"]
    end

    def take(change)
      steps = @decoder.decode(change["patch"])
      @telling.synchronize do
        rest = @replica.rest
        @replica.apply(steps)
        @cursor = change["cursor"]
        next unless @listener && (@untold << steps).size == 1

        rest.zero? ? tell_changes : tell_after(rest)
      end
    end

    def tell_after(seconds)
      Thread.new do
        sleep(seconds)
        @telling.synchronize { tell_changes }
      end
    end

    def tell_changes
      value = @replica.snapshot
      @untold.each { tell(value, _1) }.clear
    end
  end
end
