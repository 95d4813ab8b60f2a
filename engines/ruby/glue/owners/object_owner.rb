# frozen_string_literal: true

module Koine
  # Reads and edits a Ruby object for other languages. `access` is :member, :item or :either, as in kobject.h.
  module ObjectOwner
    extend Reflection
    INDEX = /\A(0|[1-9]\d*)\z/
    WORD = /\A[[:alpha:]_][[:word:]]*[?!]?\z/

    GLUE = [Counterpart, ForeignClass].freeze

    class << self
      def get(object, key, access)
        found = access == :item ? item(object, key) : member(object, key)
        return found unless MISSING.equal?(found)
        return member(object, key) if access == :item

        found = probe(object, key) if access == :either
        MISSING.equal?(found) ? MissingMethod.find(object, key) : found
      end

      def has?(object, key, access)
        return true if constant?(object, key) || method_named(object, key)

        access != :member && !MISSING.equal?(probe(object, key))
      end

      def set(object, key, access, value)
        setter = :"#{key}=" if String === key
        subscript = access != :member && answers?(object, :[]=)
        return invoke(object, :[]=, *keys_for(object, :[]=, key), value) if subscript && access == :item
        return invoke(object, setter, value) if setter && answers?(object, setter)
        return invoke(object, :[]=, index_for(key), value) if subscript

        # With no setter, this is for `method_missing` to take or to refuse.
        invoke(object, :"#{key}=", value)
      end

      def remove(object, key, access)
        remover = %i[delete_field delete].find { answers?(object, it) } if answers?(object, :[]=)
        Errors.refuse(:invalid, "this Ruby #{type_of(object)} cannot have members deleted") unless remover
        has?(object, key, access).tap { |present| invoke(object, remover, *keys_for(object, remover, key)) if present }
      end

      # What its own classes add to every object's methods.
      def keys(object)
        common = Module === object ? class_of(object) : Object
        names = method_names_of(object).grep(WORD).reject do |name|
          any_method_of(object, name).owner.then { common <= it || GLUE.include?(it) }
        end
        (fields(object) | names.sort) + (Module === object ? object.constants : [])
      end

      def members(object) = method_names_of(object).grep(WORD) + (Module === object ? object.constants : [])

      def contents(object)
        keys(object).filter_map do |name|
          method = method_of(object, name)
          [name, method.call] if method && property?(object, method)
        end.to_h
      end

      def display(object)
        DisplayText.of(answers?(object, :inspect) ? object.inspect.to_s : "#<#{type_of(object)}>").scrub
      end

      def block_for(function) = ForeignBlock.for(function)

      # A property's value, a bound method or a constant. The block may turn a method down.
      # members.cpp answers in its place for the plainest cases.
      def member(object, key)
        return object.const_get(key) if constant?(object, key)

        method = method_named(object, key)
        return MISSING if method.nil? || (block_given? && !yield(method))
        return Native.get(object.value, key, :either) if originals?(object, method)

        property?(object, method) || error_attribute?(object, method) ? method.call : method
      end

      def property?(object, method)
        return false unless method.arity.zero? || method.arity == -1

        fields(object).include?(method.name) || accessor?(method, answers?(object, :"#{method.name}="))
      end

      # Only attr_reader and its kin make methods that have a place in a file and no code.
      def accessor?(method, has_writer)
        return method.arity.zero? || method.arity == -1 if has_writer

        method.arity.zero? && !method.source_location.nil? && RubyVM::InstructionSequence.of(method).nil?
      end

      # A string of digits as the index that it spells.
      def index_for(key) = String === key && INDEX.match?(key) ? key.to_i : key

      private

      def method_named(object, key)
        method = method_of(object, key) if String === key && key.encoding != Encoding::BINARY
        # Kernel#then would make every Ruby object look like a promise.
        method unless key == 'then' && method&.owner == Kernel
      end

      def constant?(object, key)
        return false unless Module === object && String === key && constant_name?(key)

        object.ancestors.any? { (it != Object || object == Object) && it.const_defined?(key, false) }
      end

      # A member that a rescued error takes from its original, whose owner knows whether it is data.
      def originals?(object, method) = ForeignError === object && !defines?(singleton_of(object), method.name)

      # Such as `errno`, which would be an attr_reader if it were written in Ruby.
      def error_attribute?(object, method)
        return false unless Exception === object && method.arity.zero? && method.source_location.nil?

        method.owner < Exception && !Exception.method_defined?(method.name) && !method.name.end_with?('?')
      end

      def keys_for(object, name, key)
        TupleMarker === key ? Subscripts.arguments_for(key, method_of(object, name), name == :[]= ? 1 : 0) : [key]
      end

      def fields(object) = Struct === object || Data === object ? class_of(object).members : []

      def item(object, key)
        return MISSING if Proc === object || Method === object || !answers?(object, :[])
        return MISSING if Struct === object && String === key

        value = TupleMarker === key ? invoke(object, :[], *keys_for(object, :[], key)) : invoke(object, :[], key)
        nil.equal?(value) && (constant?(object, key) || method_named(object, key)) ? MISSING : value
      end

      # Readers try names of their own, such as `toJSON`, on any object, and a subscript need not expect them.
      def probe(object, key)
        value = Module === object ? nil : item(object, index_for(key))
        nil.equal?(value) ? MISSING : value
      rescue StandardError
        MISSING
      end
    end
  end
end
