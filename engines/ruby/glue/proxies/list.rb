# frozen_string_literal: true

module Koine
  # A live list with Array's methods. Those written out here cost only as much as the part that they touch.
  class List < Container
    def to_a = Native.contents(self)
    alias to_ary to_a
    alias deconstruct to_a
    alias __snapshot__ to_a
    private :__snapshot__

    def ==(other) = equal?(other) || (other.respond_to?(:to_ary) && Native.copy(self) == __data__(other))

    def [](index, *count)
      return __slice__(index, *count) unless Integer === index && count.empty?

      item = Native.get(self, index, :item)
      item unless MISSING.equal?(item)
    end
    alias at []
    alias slice []

    def first(*count) = count.empty? ? self[0] : take(*count)
    def last(*count) = count.empty? ? self[-1] : __count__(*count).then { Native.portion(self, -it, it) }
    def take(count) = Native.portion(self, 0, __count__(count))
    def drop(count) = Native.portion(self, __count__(count), nil)

    def values_at(*places) = places.all?(Integer) ? places.map { self[it] } : to_a.values_at(*places)

    def fetch(index, *default, &)
      item = Integer === index ? Native.get(self, index, :item) : MISSING
      MISSING.equal?(item) ? to_a.fetch(index, *default, &) : item
    end

    def each(&)
      return __enumerator__(:each) { size } unless block_given?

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
        __revise__ { |draft| draft[*place] = value }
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

      __count__(count).then { Native.splice(self, -it, it, []) }
    end

    def shift(count = nil) = count ? Native.splice(self, 0, __count__(count), []) : Native.splice(self, 0, 1, []).first

    def delete_at(index)
      index = Reflection.integer(index)
      # A splice would take the first item for one that lies before it.
      index < -1 ? __revise__ { it.delete_at(index) } : Native.splice(self, index, 1, []).first
    end

    def insert(index, *items)
      return __splice__(nil, 0, items) if index == -1
      return __revise__ { it.insert(index, *items) } unless Integer === index && index.abs <= size

      __splice__(index.negative? ? index + 1 : index, 0, items)
    end

    def slice!(*place)
      (place in [0, Integer => count]) && count >= 0 ? shift(count) : __revise__ { it.slice!(*place) }
    end

    imitate Array, %i[delete delete_if keep_if fill]

    give_way names_of(Object) - Container.instance_methods(false)

    private

    # A subclass, such as a named tuple, has members of its own.
    def __claims__(name) = !Native.plain?(self) && super

    def __slice__(place, *count)
      return Reflection.or_nil(Native.get(self, place, :either)) if String === place

      start, length = count.empty? ? __stretch__(place) : [place, *count]
      return to_a[place, *count] unless Integer === start && Integer === length && count.size <= 1

      Native.portion(self, start, length) if length >= 0 && start.abs <= size
    end

    # The start and the length of a Range, where those do not depend on the size of the list.
    def __stretch__(range)
      return unless Range === range && [range.begin, range.end].compact.all?(Integer)

      start, stop = Subscripts.bounds_of(range)
      start ||= 0
      return [start, MOST] unless stop

      [start, [stop - start, 0].max] if start.negative? == stop.negative?
    end

    def __splice__(start, count, items)
      Native.splice(self, start, count, items)
      self
    end
  end
end
