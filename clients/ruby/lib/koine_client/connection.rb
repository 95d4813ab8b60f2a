# frozen_string_literal: true

require "timeout"

require_relative "callbacks"
require_relative "endpoint"
require_relative "handles"
require_relative "link"

module KoineClient
  # The connection that outlasts its sockets. Any thread may use it.
  class Connection
    CONNECT_SECONDS = 10
    PAUSES = (0.05..2.0)

    attr_reader :callbacks, :ledger

    def initialize(endpoint, heartbeat, on_connection)
      @endpoint = endpoint
      @heartbeat = heartbeat
      @on_connection = on_connection
      @process = Process.pid
      @dialing = Mutex.new
      @subscriptions = []
      @routes = {}
      @callbacks = Callbacks.new
      @ledger = Ledger.new { send_releases(@link) }
      @notices = Queue.new
      Thread.new { deliver_notices }.name = "koine-listeners"
    end

    # The open link, made now if need be.
    def link
      raise ConnectionFailed, "a client does not survive a fork: connect again in the child" if Process.pid != @process

      @dialing.synchronize do
        raise ConnectionFailed, "the client is closed" if @closed

        @link&.open? ? @link : establish
      end
    end

    # Sends one request or one batch, once.
    def submit(requests)
      current = link
      current.refuse_reader
      send_releases(current)
      raise ConnectionFailed, "the connection ended (#{current.cause})" unless current.submit(requests)
    end

    # Runs the block after the listeners before it, on their thread.
    def notify(&listener)
      @notices << listener
    rescue ClosedQueueError
      nil
    end

    def route(subscription, link, id)
      @subscriptions << subscription unless @subscriptions.include?(subscription)
      @routes[[link, id]] = subscription
    end

    def unroute(subscription, link, id)
      @subscriptions.delete(subscription)
      link.notify("unsubscribe", { subscription: id }) if @routes.delete([link, id])
    end

    def close
      return if @closed || Process.pid != @process

      @link&.refuse_reader
      @dialing.synchronize { @closed = true }
      @subscriptions.dup.each(&:close)
      release_all(@link)
      @link&.close
      @notices.close
      nil
    end

    private

    def establish
      link = @link = greeted_link
      announce(true)
      @subscriptions.dup.each { link.submit([_1.resumption]) }
      Thread.new { tend(link) }.name = "koine-keeper"
      link
    end

    def tend(link)
      until link.wait_for_end(@heartbeat.zero? ? nil : @heartbeat)
        link.beat unless @subscriptions.empty?
      end
      reconnect
    end

    # A tunnel accepts connections with no daemon behind it, so only an answer counts.
    def greeted_link
      link = nil
      greeting = @endpoint.token ? Request.new("auth", { token: @endpoint.token }) : Request.new("ping")
      Timeout.timeout(CONNECT_SECONDS, nil, "it timed out") do
        link = Link.new(@endpoint.open, on_call: method(:called), on_end: method(:ended), on_exit: method(:release_all))
        link.submit([greeting]) ? greeting.result : raise(IOError)
      end
      greeted = link
    rescue NotAllowed => e
      @subscriptions.dup.each { _1.abandon(e) }
      raise
    rescue StandardError => e
      raise ConnectionFailed, "cannot connect to #{@endpoint.address}: #{link&.cause || e.message}"
    ensure
      link&.drop("it was given up") unless greeted
    end

    def called(link, message)
      return @callbacks.answer(link, message) if message["method"] == "callback"

      @routes[[link, message.dig("params", "subscription")]]&.hear(message["params"])
    end

    def ended(link)
      @routes.keys.each { @routes.delete(_1) if _1.first == link }
      announce(false) if link == @link && !@closed
    end

    # Only a subscription is worth a connection that no request asks for.
    def reconnect
      pause = PAUSES.begin
      begin
        sleep(pause * rand(0.5..1.0))
        link unless @subscriptions.empty?
      rescue ConnectionFailed, NotAllowed
        pause = (pause * 2).clamp(PAUSES)
        retry
      end
    end

    def announce(connected) = @on_connection && notify { @on_connection.call(connected) }

    def send_releases(link)
      @ledger.take_releases { link.notify("release", _1) } if link&.open?
    end

    # Handles in a named workspace would outlive the connection.
    def release_all(link)
      @ledger.close
      send_releases(link)
    end

    def deliver_notices
      while (listener = @notices.pop)
        begin
          listener.call
        rescue StandardError => e
          warn "koine_client: a listener raised: #{e.full_message}"
        end
      end
    end
  end
end
