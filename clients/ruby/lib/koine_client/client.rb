# frozen_string_literal: true

require_relative "batch"
require_relative "files"
require_relative "job"
require_relative "proxy"
require_relative "subscriptions"

module KoineClient
  # Each method waits for its result. Any thread may use a client.
  class Client < Methods
    include Files

    # Pages grow, so that the first items of a slow generator come at once and a long list takes few requests.
    PAGE_GROWTH = 4
    LARGEST_PAGE = 1000

    # The same methods, returning a Pending at once: <tt>client.start.evaluate(...)</tt>.
    def start = Starter.new(@context)

    # Starts work in a named workspace that outlasts the connection: <tt>client.detach.evaluate(...)</tt>.
    def detach = Detacher.new(@context) { |id, workspace| Job.new(self, id, workspace) }

    # The job with that id, whoever started it. Nothing is sent.
    def job(id) = Job.new(self, id)

    # A proxy of a language's top level.
    def scope(language) = Proxy.new(self, Place.new(language:))

    # Sends the block's requests when it ends. Gives all their results, or raises the first failure.
    def batch(&) = Batch.run(@context, &)

    def iterate(place)
      return enum_for(:iterate, place) unless block_given?

      limit = 1
      while place
        items, place = at("iterate", place, limit:).values_at("items", "next")
        items.each { |item| yield item }
        limit = [limit * PAGE_GROWTH, LARGEST_PAGE].min
      end
    end

    # A live copy. The block gets the value and the patch after each change.
    def mirror(place, &on_change) = Mirror.new(@context, Place.of(place), on_change).start

    # The block gets the payload and the name of each event of that name, or under it.
    def subscribe(name, &on_event)
      raise ArgumentError, "subscribe needs a block" unless on_event

      Listener.new(@context, name, on_event).start
    end

    # Lets go of remote objects now, without waiting for their proxies to be collected.
    def release(*proxies)
      proxies.map { Place.of(_1) }.each do |place|
        raise TypeError, "#{place} is no remote object, so it cannot be released" unless place.handle && place.path.empty?

        @context.connection.ledger.drop(place.handle.id)
      end
      nil
    end

    # Lets go of a proc that was passed as a callback. A script that calls it then gets an error.
    def forget(callback) = @context.connection.callbacks.forget(callback)

    # An isolated workspace. With no name it gets a made-up one, and ends with the connection at the latest.
    # With a block, gives the block's value and closes the workspace after it.
    def open_workspace(name = nil, workspace: name, cwd: nil, **opening)
      params = { workspace:, cwd: cwd && File.path(cwd), **opening }.compact
      opened = Workspace.new(@context, *request("workspace.open", **params).values_at("workspace", "pid", "node"))
      block_given? ? closing(opened) { yield opened } : opened
    end

    # Closes the connection, for every view that +options+ has made of it.
    def close = @context.connection.close

    private

    def closing(workspace)
      yield
    rescue StandardError => e
      raise
    ensure
      begin
        workspace.close
      rescue Error
        # This must not hide the block's own error, which may say that a request may have run.
        raise unless e
      end
    end

    def dispatch(request)
      @context.connection.submit([request])
      request.result
    end
  end

  # A view of a client whose requests go to an isolated workspace.
  class Workspace < Client
    attr_reader :name, :pid, :node

    def initialize(context, name, pid, node = nil)
      super(context.with(workspace: name))
      @name = name
      @pid = pid
      @node = node
    end

    # Ends it as an interpreter ends, and gives the exit status. +abandon+ waits for no timer or thread.
    def finish(abandon: false) = request("workspace.finish", workspace: name, abandon:).fetch("status")

    # Ends the workspace at once. The connection stays.
    def close
      request("workspace.close", workspace: name)
      nil
    end
  end
end
