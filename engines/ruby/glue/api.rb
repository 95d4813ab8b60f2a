# frozen_string_literal: true

module Koine
  RefMarker = Struct.new(:value)
  KeywordsMarker = Struct.new(:keywords)
  BlockMarker = Struct.new(:function)

  # What Ruby adds to the daemon's `koine` object.
  module Api
    def ref(value) = RefMarker.new(value)
    def kwargs(keywords) = KeywordsMarker.new(keywords.to_hash)
    def ForeignError = ForeignError

    def display(*values) = values.each { Native.show(it) }.then { nil }

    def block(function = nil, &given)
      function ||= given
      raise TypeError, 'koine.block takes a function' unless function.respond_to?(:call)

      BlockMarker.new(function)
    end

    def item(object, *keys) = method_missing(:item, object, *keys.map { Subscripts.key_for(it) })

    def set_item(object, *keys, value)
      method_missing(:set_item, object, *keys.map { Subscripts.key_for(it) }, value)
    end

    # The block's result stays as it is, where a trip abroad would copy it. A foreign one may be a promise to wait for.
    def with(manager, *function)
      return method_missing(:with, manager, *function) unless block_given?

      result = nil
      answer = method_missing(:with, manager) { |entered| result if Proxy === (result = yield entered) }
      Proxy === result ? answer : result
    end
    alias using with
  end

  # For libraries, `Koine` is the `koine` of whichever workspace is calling.
  class << self
    include Api

    private

    def library_api = @library_api ||= Native.library_api
    def method_missing(name, ...) = library_api.__send__(:method_missing, name, ...)
    def respond_to_missing?(name, _private) = Native.members(library_api).include?(name.name)
  end
end
