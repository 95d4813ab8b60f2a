# frozen_string_literal: true

module Koine
  # A bound method that only its receiver's `method_missing` knows of.
  class MissingMethod < Proc
    # Other languages look for these on any object, to learn what it is. So they do for names that start with `_`.
    PROBES = %w[then toJSON toString toLocaleString valueOf constructor prototype hasOwnProperty length].to_set.freeze
    FUNCTION_PROBES = %w[call apply bind].freeze
    NAME = /\A[[:alpha:]][[:word:]]*[?!]?\z/
    DEFAULTS = [BareNames, Main, Kernel, BasicObject].freeze

    attr_reader :receiver, :name

    class << self
      # MISSING unless `object` has a `method_missing` and no `respond_to_missing?`, which would have told of the name.
      def find(object, name)
        handler = own_method(object, :method_missing)
        return MISSING if handler.nil? || own_method(object, :respond_to_missing?) || !plausible?(object, name)

        bound(handler, name.to_sym)
      end

      def bound(handler, name)
        new(handler.receiver, name) { |*given, **keywords, &block| handler.call(name, *given, **keywords, &block) }
      end

      def own?(method) = !DEFAULTS.include?(method.owner)

      def plausible?(object, name)
        return false unless String === name && name.encoding != Encoding::BINARY && NAME.match?(name)
        return false if PROBES.include?(name) || (name == 'size' && Reflection.answers?(object, :length))
        return false if FUNCTION_PROBES.include?(name) && (Class === object || Reflection.answers?(object, :call))

        # Its `method_missing` only says that there is no such field.
        !(defined?(::OpenStruct) && ::OpenStruct === object)
      end

      private

      def own_method(object, name)
        # Asked about a method that a BasicObject lacks, Ruby would call its `method_missing`.
        return unless Kernel === object || Reflection.defines?(Reflection.class_of(object), name)

        Reflection.any_method_of(object, name).then { it if own?(it) }
      rescue NameError
        nil
      end
    end

    def initialize(receiver, name)
      @receiver = receiver
      @name = name
    end

    def ==(other) = MissingMethod === other && other.name == name && other.receiver.__id__ == receiver.__id__
    alias eql? ==
    def hash = [receiver.__id__, name].hash
    def inspect = "#<Method: #{Reflection.type_of(receiver)}##{name}(*)>"
    alias to_s inspect
    def source_location = nil
  end
end
