# frozen_string_literal: true

require_relative "request"

module KoineClient
  # One socket's life: its lines, and the requests that wait on it. Threads of its own read and write, so that
  # an interrupted caller never leaves half a message.
  class Link
    MOST_SILENT_BEATS = 3

    # Why it ended, once it has.
    attr_reader :cause

    # +on_call+ takes what the daemon starts, and +on_end+ runs once, or +on_exit+ where the program ends first.
    # All run on the reading thread.
    def initialize(socket, on_call:, on_end:, on_exit:)
      @socket = socket
      @on_call = on_call
      @on_end = on_end
      @on_exit = on_exit
      @silent_beats = 0
      @pending = {}
      @lock = Mutex.new
      @outbox = Queue.new
      @writer = Thread.new { write_lines }.tap { _1.name = "koine-writer" }
      @reader = Thread.new { read_lines }.tap { _1.name = "koine-reader" }
    end

    def open? = !@outbox.closed?
    def wait_for_end(seconds) = @reader.join(seconds)

    # A network can fail with no word to either end, so a quiet daemon is asked for one.
    def beat
      @silent_beats += 1
      return drop("the daemon fell silent") if @silent_beats > MOST_SILENT_BEATS

      submit([Request.new("ping")]) if @silent_beats > 1
    end

    def write(text)
      @outbox << "#{text}\n"
    rescue ClosedQueueError
      nil
    end

    def notify(method, params) = write(Request.message(method:, params:))

    # Sends one request or one batch. False where the link has ended, and nothing was sent.
    def submit(requests)
      @lock.synchronize do
        return false unless open?

        requests.each { (@pending[_1.id] = _1).sent_on(self) }
        write(requests.first.batch ? "[#{requests.map(&:text).join(",")}]" : requests.first.text)
        true
      end
    end

    def cancel(request)
      notify("cancel", { id: request.id }) if @pending.key?(request.id)
      nil
    end

    def refuse_reader
      return unless Thread.current == @reader

      raise ThreadError, "on_output cannot use the client: it runs on the thread that reads the replies"
    end

    def close
      refuse_reader
      # Over TCP, the daemon would take the end of input for a half-close and go on working.
      @lock.synchronize { @pending.values }.reject(&:in_named_workspace?).reverse_each { cancel(_1) }
      @outbox.close
      @writer.join(Request::GRACE_SECONDS)
      drop("the client was closed")
      @reader.join
    end

    def drop(cause)
      @cause ||= cause
      @outbox.close
      @socket.to_io.close
    end

    private

    def write_lines
      while (line = @outbox.pop)
        @socket.write(line)
      end
    rescue StandardError
      # The reader meets the same end, after whatever the daemon said about it.
      nil
    end

    def read_lines
      while (line = @socket.gets("\n"))&.end_with?("\n")
        @silent_beats = 0
        parsed = JSON.parse(line.force_encoding(Encoding::UTF_8), max_nesting: false)
        (parsed.is_a?(Array) ? parsed : [parsed]).each { receive(_1) }
      end
    rescue JSON::ParserError
      @cause ||= "what answers is no Koine listener of this kind: it sent #{line[0, 60].inspect}"
    rescue StandardError => e
      @cause ||= e.message
    ensure
      Thread.current.status == "aborting" ? say_last_words : finish
    end

    # Ruby ends threads after every at_exit hook, such as Minitest's, is done with the client.
    def say_last_words
      @writer.kill.join
      @on_exit.call(self)
      @socket.write_nonblock(Array.new(@outbox.size) { @outbox.pop }.join, exception: false)
    rescue StandardError
      nil
    end

    def finish
      drop("the daemon closed it")
      @on_end.call(self)
      @lock.synchronize { @pending.values.tap { @pending.clear } }.each do |request|
        request.reject(ConnectionLost.new("the connection ended (#{cause}); the request may have run"))
      end
    end

    def receive(message)
      if message["method"] == "output" then print_output(message["params"])
      elsif message["method"] == "display" then show(message["params"])
      elsif message["method"] == "input" then Thread.new { answer_input(message["id"], message["params"]) }
      elsif message.key?("method") then @on_call.call(self, message)
      elsif @pending.key?(message["id"]) then answer(message["id"], message)
      elsif message.key?("error") then refused(message)
      end
    end

    def answer(id, reply)
      @pending.fetch(id).answer(reply)
      @lock.synchronize { @pending.delete(id) }
    end

    def print_output(output) = handling(output) { _1.on_output&.call(output["text"], output["stream"]) }

    def show(shown)
      handling(shown) do |request|
        next request.on_display.call(request.reader.call(shown["data"])) if request.on_display

        request.on_output&.call("#{shown["data"]["text/plain"]}\n", "stdout")
      end
    end

    # After a failure the stop ends the script's wait. An answer could reach it first, and let it go on.
    def answer_input(id, question)
      handling(question) do |request|
        line = request.on_input&.call(question["prompt"], question["password"])
        raise TypeError, "on_input gave a #{line.class}, not a String or nil" unless line.nil? || line.is_a?(String)

        write(Request.message(id:, result: Encoder.new.encode(line)))
      end
    end

    # A handler that raises fails and stops its request.
    def handling(params)
      request = @pending[params["request"]]
      yield request if request && !request.done?
    rescue StandardError => e
      request.cancel
      request.reject(e)
    end

    # The daemon refused a whole message, and could name no request.
    def refused(reply)
      return drop(reply["error"]["message"]) unless reply["error"]["message"].include?("max-batch")

      # If any batch is past the limit, the longest is.
      @lock.synchronize { @pending.values }.filter_map(&:batch).max_by(&:size).each { answer(_1.id, reply) }
    end
  end
end
