# frozen_string_literal: true

module Koine
  # C++ defines the methods that every object gains.
  module BareNames
    class << self
      # Whether `error` is Ruby's complaint about `name`, called with no receiver.
      def bare_call?(error, name)
        NameError === error && error.name == name && (!(NoMethodError === error) || error.private_call?)
      end

      # Ruby's own `method_missing` and `const_missing` leave no frame.
      def unframe(error)
        locations = error.backtrace_locations if NameError === error && !error.frozen?
        return unless locations

        reword(error, error.message.sub(/an instance of main\z/, 'main')) if about_main?(error)
        error.set_backtrace(locations.drop_while { it.label&.start_with?('Koine::') })
      end

      def undefined(receiver, name)
        raise NameError.new("undefined local variable or method '#{name}'", name, receiver:)
      end

      def uninitialized(name)
        return Object.const_missing(name) unless BareConstants.equal?(Object.method(:const_missing).owner)

        raise NameError.new("uninitialized constant #{name}", name, receiver: Object)
      end

      private

      def reword(error, message) = Exception.instance_method(:initialize).bind_call(error, message)

      def about_main?(error)
        Main === error.receiver
      rescue ArgumentError
        false # It has no receiver.
      end
    end
  end

  # C++ defines `const_missing`.
  module BareConstants
    # `inherited` runs before `const_added`, and often asks for the name.
    def name
      name = super
      name&.start_with?(TopLevel::PREFIX) ? TopLevel.name_plainly(self, name) : name
    end
  end

  # Top-level names may be declared again, so Ruby's two warnings about that are dropped.
  module Redeclaration
    REASSIGNED = /\A(?<file>.*):\d+: warning: already initialized constant [^:\s]+$/

    def self.of_top_level?(message)
      return true if message.include?("already initialized constant #{TopLevel::PREFIX}")

      found = REASSIGNED.match(message.b) or return false
      Ractor.main? && Native.real_scope&.wrote?(found[:file])
    end

    def warn(message, ...)
      return super unless String === message && message.encoding.ascii_compatible?

      thread = Thread.current
      follows = thread[:koine_redeclared] && message.include?('previous definition of')
      thread[:koine_redeclared] = Redeclaration.of_top_level?(message) || nil
      super unless follows || thread[:koine_redeclared]
    end

    Unseen.behind(Warning.singleton_class, self)
  end
end
