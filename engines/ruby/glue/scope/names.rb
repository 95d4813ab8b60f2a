# frozen_string_literal: true

module Koine
  # `koine.ruby`: a workspace's top-level names as an object. These methods serve Ruby, and NamesOwner the others.
  class Names
    def initialize(scope) = Native.attach_scope(self, scope)
    def inspect = '#<Koine ruby scope>'
    alias to_s inspect

    def [](name) = Reflection.or_nil(NamesOwner.get(self, name.to_s, :item))

    def []=(name, value)
      NamesOwner.set(self, name.to_s, :item, value)
    end

    private

    def method_missing(name, *arguments, **keywords, &block)
      return self[name.name.chop] = arguments.first if name.end_with?('=')

      found = NamesOwner.get(self, name.name, :member)
      return super if MISSING.equal?(found)
      return found.call(*arguments, **keywords, &block) if Method === found || Proc === found
      return found if arguments.empty? && keywords.empty? && block.nil?

      found.public_send(Class === found ? :new : :call, *arguments, **keywords, &block)
    end

    def respond_to_missing?(name, _private) = NamesOwner.keys(self).include?(name)
  end

  module NamesOwner
    class << self
      def get(names, key, _access) = String === key ? Native.attached_scope(names).read(key) : MISSING
      def has?(names, key, access) = !MISSING.equal?(get(names, key, access))
      def set(names, key, _access, value) = Native.attached_scope(names).declare(key, value)
      def remove(names, key, _access) = String === key && Native.attached_scope(names).undeclare(key)
      def keys(names) = Native.attached_scope(names).declared
      alias members keys
      def contents(names) = keys(names).to_h { [it, get(names, it.name, :member)] }
    end
  end
end
