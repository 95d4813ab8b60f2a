# frozen_string_literal: true

module Koine
  # What the owners of Arrays and Hashes share. Each supplies `find`, which gives the key as it is stored, or MISSING.
  module ContainerOwner
    def get(container, key, access)
      stored = access == :member ? MISSING : find(container, key, access)
      return container[stored] unless MISSING.equal?(stored)
      return other_item(container, key) if access == :item

      found = added_member(container, key)
      MISSING.equal?(found) && !plain?(container) ? MissingMethod.find(container, key) : found
    end

    def has?(container, key, access)
      return true if access != :member && !MISSING.equal?(find(container, key, access))

      access != :item && !MISSING.equal?(added_member(container, key))
    end

    def members(container)
      plain?(container) ? [] : ObjectOwner.members(container).select { added?(container.method(it)) }
    end

    private

    def plain?(container) = container.instance_of?(base)
    def added?(method) = !(base <= method.owner)
    def added_member(container, key) = plain?(container) ? MISSING : ObjectOwner.member(container, key) { added?(it) }

    def added_setter?(container, key, access)
      access != :item && String === key && !plain?(container) && container.respond_to?(:"#{key}=")
    end
  end

  module ListOwner
    extend ContainerOwner

    class << self
      def set(list, key, access, value)
        return list.public_send(:"#{key}=", value) if added_setter?(list, key, access)
        return ObjectOwner.set(list, key, :item, value) if stretch?(key)

        index = index_of(key, access)
        Errors.refuse(:invalid, "a Ruby Array takes an integer for an index, not #{key.inspect}") unless index
        unless index.between?(-list.size, list.size)
          Errors.refuse(:out_of_range, "index #{index} is outside this Array of #{list.size} items")
        end
        list[index] = value
      end

      def remove(list, key, access)
        index = find(list, key, access)
        return false if MISSING.equal?(index)

        list.delete_at(index)
        true
      end

      def keys(list) = list.each_index.to_a

      private

      def base = Array
      def stretch?(key) = TupleMarker === key || Subscripts.range?(key)
      def other_item(list, key) = stretch?(key) ? ObjectOwner.get(list, key, :item) : MISSING

      def index_of(key, access)
        index = access == :either ? ObjectOwner.index_for(key) : key
        index if Integer === index && (index >= 0 || access != :either)
      end

      def find(list, key, access)
        index = index_of(key, access)
        index&.between?(-list.size, list.size - 1) ? index : MISSING
      end
    end
  end

  module MapOwner
    extend ContainerOwner

    class << self
      def set(map, key, access, value)
        stored = find(map, key, access)
        return map[stored] = value unless MISSING.equal?(stored)
        return map.public_send(:"#{key}=", value) if added_setter?(map, key, access)

        map[new_key(map, key)] = value
      end

      # The key as it is stored, or would be.
      def key_for(map, key)
        stored = find(map, key, :item)
        MISSING.equal?(stored) ? new_key(map, key) : stored
      end

      def remove(map, key, access)
        stored = find(map, key, access)
        return false if MISSING.equal?(stored)

        map.delete(stored) { return false }
        true
      end

      def keys(map) = map.keys

      private

      def base = Hash
      def other_item(_map, _key) = MISSING
      def text?(key) = String === key && key.encoding != Encoding::BINARY

      # It is spelled as the first one is.
      def new_key(map, key) = text?(key) && Symbol === map.first&.first ? key.to_sym : key

      def find(map, key, access)
        return key if map.key?(key)
        return key.name if Symbol === key && map.key?(key.name)
        return MISSING unless text?(key)
        return key.to_sym if map.key?(key.to_sym)

        index = ObjectOwner.index_for(key) if access == :either
        Integer === index && map.key?(index) ? index : MISSING
      end
    end
  end
end
