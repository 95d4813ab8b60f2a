# frozen_string_literal: true

module Koine
  # A live list with Array's methods. Each of the edits written out here is one atomic splice.
  class List < Container
    def to_a = Native.contents(self)
    alias to_ary to_a
    alias deconstruct to_a
    alias __snapshot__ to_a
    private :__snapshot__

    def ==(other) = equal?(other) || (other.respond_to?(:to_ary) && Native.copy(self) == __data__(other))

    def [](index, *count)
      return to_a[index, *count] unless Integer === index && count.empty?

      item = Native.get(self, index, :item)
      item unless MISSING.equal?(item)
    end
    alias at []
    alias slice []

    def first(*count) = count.empty? ? self[0] : to_a.first(*count)
    def last(*count) = count.empty? ? self[-1] : to_a.last(*count)

    def each(&)
      return enum_for(:each) { size } unless block_given?

      index = -1
      until MISSING.equal?(item = Native.get(self, index += 1, :item))
        yield item
      end
      self
    end

    def []=(*place, value)
      if place.size == 1 && Integer === place.first && place.first.between?(-size, size)
        Native.set(self, place.first, :item, value)
      else
        before = to_a
        __restore__(before, before.dup.tap { it[*place] = value })
      end
    end

    def push(*items) = __splice__(nil, 0, items)
    alias append push
    def <<(item) = __splice__(nil, 0, [item])
    def unshift(*items) = __splice__(0, 0, items)
    alias prepend unshift
    def concat(*lists) = __splice__(nil, 0, [].concat(*lists))
    def replace(items) = __splice__(0, nil, [].concat(items))
    def clear = __splice__(0, nil, [])

    def pop(count = nil)
      return Native.splice(self, -1, 1, []).first unless count

      Native.splice(self, -__count__(count), count, [])
    end

    def shift(count = nil) = count ? Native.splice(self, 0, __count__(count), []) : Native.splice(self, 0, 1, []).first
    def delete_at(index) = (Native.splice(self, index.to_int, 1, []).first if index >= -size)

    def insert(index, *items)
      length = size
      raise IndexError, "index #{index} too small for array; minimum: -#{length + 1}" if index < -length - 1
      return self if items.empty?
      return __splice__(index == -1 ? nil : index + 1, 0, items) if index.negative?

      __splice__(index, 0, Array.new([index - length, 0].max) + items)
    end

    imitate Array, %i[delete delete_if keep_if fill]

    private

    def __data__(other) = Proxy === other ? Native.copy(other) : other.to_ary
    def __count__(count) = count.negative? ? raise(ArgumentError, 'negative array size') : count.to_int

    def __splice__(start, count, items)
      Native.splice(self, start, count, items)
      self
    end

    # Writes only the stretch that differs, so that observers hear of no more than changed.
    def __restore__(before, after)
      most = [before.size, after.size].min
      head = (0...most).find { !__same__(before[it], after[it]) } || most
      tail = (0...most - head).find { !__same__(before[-1 - it], after[-1 - it]) } || (most - head)
      added = after[head, after.size - head - tail]
      removed = before.size - head - tail
      __splice__(head, removed, added) unless added.empty? && removed.zero?
    end
  end
end
