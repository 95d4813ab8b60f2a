# frozen_string_literal: true

module Koine
  # The names that may follow a dotted path. It reads variables and properties, and calls no other method.
  module Completion
    KEYWORDS = %w[alias and begin break case class def defined? do else elsif end ensure false for if in module next
                  nil not or redo rescue retry return self super then true undef unless until when while yield].freeze

    class << self
      def after(scope, path)
        return top_level(scope) if path.empty?

        found = path.drop(1).reduce(start(scope, path.first)) { |object, name| step(object, name) }
        return [] if MISSING.equal?(found) || Method === found || MissingMethod === found

        Names === found ? NamesOwner.keys(found) : members(found)
      end

      private

      def top_level(scope)
        built_in = Object.constants + Kernel.singleton_methods + KEYWORDS + %w[koine shared]
        (scope.declared + built_in).grep(ObjectOwner::WORD)
      end

      def start(scope, name)
        return scope.main.__send__(name) if %w[koine shared].include?(name)

        found = scope.read(name)
        MISSING.equal?(found) ? Native.foreign_name(scope, name) : found
      end

      def step(object, name)
        return MISSING if MISSING.equal?(object)
        return Native.get(object, name, :either) if Proxy === object

        (Names === object ? NamesOwner : ObjectOwner).get(object, name, :member)
      end

      def members(object)
        return ObjectOwner.members(object) unless Proxy === object

        proxy = Native.stand_in(object) || object
        names = Native.members(proxy).map(&:to_sym) | Reflection.method_names_of(proxy)
        (Map === proxy ? proxy.keys.grep(String) : []) + names.grep(ObjectOwner::WORD)
      end
    end
  end
end
