# frozen_string_literal: true

module Koine
  # A live map with Hash's methods. A Symbol finds the string of the same spelling.
  class Map < Container
    def to_hash = Native.contents(self)
    alias __snapshot__ to_hash
    private :__snapshot__

    def to_h(&) = to_hash.to_h(&)
    def to_proc = method(:[]).to_proc
    def deconstruct_keys(_keys) = to_hash.transform_keys { String === it ? it.to_sym : it }
    def keys = Native.keys(self)

    def ==(other)
      return true if equal?(other)
      return false unless other.respond_to?(:to_hash) && size == other.size

      other.to_hash.all? { |key, value| fetch(key) { return false } == value }
    end

    def [](key, *more) = fetch(more.empty? ? key : TupleMarker.new([key, *more]), nil)

    def fetch(key, default = MISSING)
      value = Native.get(self, key, :item)
      return value unless MISSING.equal?(value)
      return yield key if block_given?

      MISSING.equal?(default) ? raise(KeyError.new("key not found: #{key.inspect}", receiver: self, key:)) : default
    end

    def key?(key) = Native.has?(self, key, :item)
    alias has_key? key?
    alias include? key?
    alias member? key?

    def any?(*pattern, &) = pattern.empty? && !block_given? ? !empty? : to_hash.any?(*pattern, &)
    def values_at(*keys) = keys.map { self[it] }
    def fetch_values(*keys, &) = keys.map { fetch(it, &) }
    def slice(*keys) = keys.select { key?(it) }.to_h { [it, self[it]] }
    def except(*keys) = to_hash.except(*keys.map { __spelling__(it) })
    def merge(*others, &) = to_hash.merge(*others.map { |other| __respelled__(other) }, &)

    def []=(key, *more, value)
      Native.set(self, more.empty? ? key : TupleMarker.new([key, *more]), :item, value)
    end
    def store(key, value) = Native.set(self, key, :item, value)

    def delete(key)
      taken = __revise__([key], &:shift)
      return taken.last if taken

      yield key if block_given?
    end

    def update(*others, &)
      others = others.map { __respelled__(it) }
      __revise__(others.flat_map(&:keys).uniq) { |draft| draft.update(*others, &) }
    end
    alias merge! update

    def replace(other) = __respelled__(other).then { |pairs| __revise__ { it.replace(pairs) } }
    def shift = __revise__(0, &:shift)
    def first(*count) = count.empty? ? take(1).first : take(*count)
    def take(count) = Native.portion(self, 0, __count__(count)).to_a

    # These tell of, or set, what only a real Hash has. Their names stay free for keys.
    imitate Hash, %i[clear delete_if keep_if]
    remove_method :default, :default=, :default_proc, :default_proc=, :compare_by_identity, :rehash

    private

    def respond_to_missing?(name, _private)
      !CONVERSIONS.include?(name) && (name.end_with?('=') || key?(name) || super)
    end

    def __spelling__(key) = Symbol === key ? key.name : key
    def __respelled__(other) = other.to_hash.transform_keys { __spelling__(it) }

    def __assign__(name, value)
      if Map.method_defined?(name)
        raise NoMethodError.new("'#{name}' is a method of every map, so write map[:#{name}] for the key", :"#{name}=")
      end

      Native.set(self, name, !Native.plain?(self) && Native.has?(self, name, :member) ? :member : :item, value)
    end
  end
end
