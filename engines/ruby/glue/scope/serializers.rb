# frozen_string_literal: true

module Koine
  # Marshal and YAML find a class by its name under Object, with no `const_missing`, and a workspace's are not there.
  module Serializers
    LOCK = Thread::Mutex.new
    WITHDRAWN = Thread::ConditionVariable.new
    Publication = Struct.new(:scope, :users)
    # By name.
    PUBLISHED = {}

    class << self
      # Whether Object has that constant, and not just for the moment.
      def global?(name) = Object.const_defined?(name) && !PUBLISHED.key?(name.to_sym)

      # Puts the current workspace's classes under Object while the block runs.
      def publishing
        scope = Native.current_scope
        names = scope ? scope.declarations.hidden_modules : []
        return yield if names.empty?

        published = []
        begin
          LOCK.synchronize do
            WITHDRAWN.wait(LOCK) while names.any? { PUBLISHED.key?(it) && !PUBLISHED[it].scope.equal?(scope) }
            names.each { published << publish(scope, it) unless global?(it) }
          end
          yield
        ensure
          LOCK.synchronize { published.each { withdraw(it) } }
        end
      end

      private

      def publish(scope, name)
        publication = PUBLISHED[name] ||= Publication.new(scope, 0)
        Object.const_set(name, scope.top_level.const_get(name)) if (publication.users += 1) == 1
        name
      end

      def withdraw(name)
        return unless (PUBLISHED[name].users -= 1).zero?

        Object.__send__(:remove_const, name) if Object.const_defined?(name)
        PUBLISHED.delete(name)
        WITHDRAWN.broadcast
      end
    end

    module Marshalling
      def dump(...) = Ractor.main? ? Serializers.publishing { Hooks.dumping { super(...) } } : super
      def load(...) = Ractor.main? ? Serializers.publishing { super(...) } : super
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
      when :OptionParser then Unseen.before(::OptionParser, ProgramArguments)
      when :YAML then Unseen.before(::Psych::ClassLoader, YamlClasses)
      end
    end

    def self.install = Unseen.before(Marshal.singleton_class, Marshalling)
  end
end
