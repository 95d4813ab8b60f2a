# frozen_string_literal: true

require_relative "request"

module KoineClient
  # Local procs that scripts may call. The daemon never says that it is done with one, so each is kept until +forget+.
  class Callbacks
    def initialize
      @ids = {}
      @entries = {}
      @last_id = 0
      @lock = Mutex.new
    end

    def register(callback, context)
      @lock.synchronize do
        id = (@ids[callback] ||= {})[context.workspace] ||= (@last_id += 1).to_s
        @entries[id] = [callback, context]
        id
      end
    end

    def forget(callback)
      @lock.synchronize { @ids.delete(callback)&.each_value { @entries.delete(_1) } }
      nil
    end

    # Each call has a thread, since it may make requests that lead to further callbacks.
    def answer(link, request)
      Thread.new do
        callback, context = @entries.fetch(request["params"]["id"]) { raise NotFound, "the client has forgotten this callback" }
        result = callback.call(*context.decode(request["params"]["args"]))
        link.write(Request.message(id: request["id"], result: context.encoder.encode(result)))
      rescue Exception => e # Whatever it is, the script is waiting to hear.
        message = String.new(e.message, encoding: Encoding::UTF_8).scrub
        link.write(Request.message(id: request["id"], error: { code: -32_000, message:, data: { type: e.class.name } }))
      end
    end
  end
end
