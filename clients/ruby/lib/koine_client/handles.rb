# frozen_string_literal: true

module KoineClient
  Handle = Struct.new(:id, :kind, :language, :type, :workspace)

  # The handles that a client holds, and their release. A finalizer may take no lock, so it only fills a queue.
  class Ledger
    # The block is called, on a thread of the ledger's, when there is something to release.
    def initialize(&on_dead)
      @workspaces = {}
      @dead = Queue.new
      @bell = Queue.new
      @lock = Mutex.new
      Thread.new { on_dead.call while @bell.pop }.name = "koine-releases"
    end

    def add(tag, workspace)
      handle = Handle.new(*tag.values_at("id", "kind", "language", "type"), workspace)
      @lock.synchronize { @workspaces[handle.id] = workspace }
      ObjectSpace.define_finalizer(handle, finalizer(handle.id))
      handle
    end

    def drop(id)
      @dead << id
      @bell << true if @bell.empty?
    rescue ClosedQueueError
      nil
    end

    # Drops every handle, and ends the thread.
    def close
      @bell.close
      @lock.synchronize { @workspaces.each_key { @dead << _1 } }
    end

    # Yields the parameters of one +release+ for each workspace with dead handles.
    def take_releases
      @lock.synchronize do
        ids = Array.new(@dead.size) { @dead.pop }.uniq.select { @workspaces.key?(_1) }
        ids.group_by { @workspaces.delete(_1) }.each do |workspace, group|
          yield({ refs: group.map { { "$k" => "ref", "id" => _1 } }, workspace: }.compact)
        end
      end
    end

    private

    # Made here, so that it does not hold the handle.
    def finalizer(id) = proc { drop(id) }
  end
end
