# frozen_string_literal: true

require 'monitor'

module Koine
  # Marshal and YAML find a class by its name under Object, with no `const_missing`, and a workspace's are not there.
  module Serializers
    LOCK = Monitor.new
    PUBLISHED = Set.new

    # Whether Object has that constant, and not just for the moment.
    def self.global?(name) = Object.const_defined?(name) && !PUBLISHED.include?(name.to_sym)

    # Puts the current workspace's classes under Object while the block runs.
    def self.publishing
      scope = Native.current_scope
      names = scope ? scope.declarations.own.select { Module === scope.top_level.const_get(it) } : []
      return yield if names.empty?

      LOCK.synchronize do
        names.reject! { Object.const_defined?(it) }
        PUBLISHED.merge(names)
        names.each { Object.const_set(it, scope.top_level.const_get(it)) }
        yield
      ensure
        names.each { Object.__send__(:remove_const, it) if PUBLISHED.include?(it) && Object.const_defined?(it) }
        PUBLISHED.subtract(names)
      end
    end

    module Marshalling
      # Marshal refuses an object with singleton methods, as an observed one has.
      def dump(...) = Serializers.publishing { Hooks.lifted { super(...) } }
      def load(...) = Serializers.publishing { super(...) }
    end

    module YamlClasses
      private

      def resolve(name) = Serializers.publishing { super }
    end

    # OptionParser reads ::ARGV, and each workspace has its own.
    module ProgramArguments
      def default_argv
        given = super
        given.equal?(::ARGV) ? Native.current_scope&.top_level&.const_get(:ARGV) || given : given
      end
    end

    # Adapts a library as it begins to load.
    def self.arrived(name)
      case name
      when :OptionParser then ::OptionParser.prepend(ProgramArguments)
      when :YAML then ::Psych::ClassLoader.prepend(YamlClasses)
      end
    end

    def self.install = Marshal.singleton_class.prepend(Marshalling)
  end
end
