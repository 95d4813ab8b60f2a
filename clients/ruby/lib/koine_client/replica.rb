# frozen_string_literal: true

module KoineClient
  # A value that follows the daemon's JSON Patches. It is edited in place, but never a part that a snapshot holds.
  # Any thread may use it.
  class Replica
    # A container with more items than this is worth a rest after it was copied.
    MOST_CHEAP_ITEMS = 1000
    # As a multiple of the time that the copy took.
    REST_AFTER_COPY = 10

    def initialize(value)
      @holder = { "" => value }
      # The containers that were copied since the last snapshot.
      @own = Set.new.compare_by_identity
      @lock = Mutex.new
      @rested_at = 0.0
    end

    # Later changes leave it as it is, and share its unchanged parts.
    def snapshot
      @lock.synchronize do
        @own.clear
        @holder[""]
      end
    end

    def apply(steps) = @lock.synchronize { steps.each { apply_step(_1) } }

    # For so many seconds more, snapshots would take up too much of the time.
    def rest = [@rested_at - now, 0.0].max

    private

    def apply_step(step)
      *way, last = "", *step["path"].split("/", -1).drop(1).map { _1.gsub("~1", "/").gsub("~0", "~") }
      parent = way.reduce(@holder) do |container, name|
        key = key_in(container, name)
        @own.include?(container[key]) ? container[key] : container[key] = copy(container[key])
      end
      edit(parent, key_in(parent, last), step)
    end

    def key_in(container, name)
      return name unless container.is_a?(Array)

      name == "-" ? container.size : Integer(name, 10)
    end

    def edit(container, key, step)
      case [step["op"], container]
      in ["add", Array] then container.insert(key, step["value"])
      in ["remove", Array] then disown(container.delete_at(key))
      in ["remove", Hash] then disown(container.delete(key))
      else
        disown(container[key])
        container[key] = step["value"]
      end
    end

    def copy(container)
      start = now
      # An array's `dup` would put the copying off until the first write.
      copied = container.is_a?(Array) ? [].concat(container) : container.dup
      @own << copied
      @rested_at = [@rested_at, now].max + (REST_AFTER_COPY * (now - start)) if copied.size > MOST_CHEAP_ITEMS
      copied
    end

    def disown(gone)
      (gone.is_a?(Hash) ? gone.values : gone).each { disown(_1) } if @own.delete?(gone)
    end

    def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
  end
end
