# frozen_string_literal: true

module Koine
  # Hears of methods as classes gain them: live containers follow Array and Hash, and copies follow `method_missing`.
  module Definitions
    # The owners of a `method_missing` that goes on to the top level.
    ASKING_TOP_LEVEL = Set.new.compare_by_identity.merge([BareNames, Derived, ForeignClass, Counterpart]).freeze

    module OfModules
      private

      def method_added(name) = super.tap { Definitions.added(self, name) }
      def append_features(base) = super.tap { Definitions.mixed(self, base) }
      def prepend_features(base) = super.tap { Definitions.mixed(self, base) }

      def extend_object(base)
        super
        Definitions.extended_by(self, base)
        base
      end
    end

    module OfClasses
      private

      def inherited(heir) = super.tap { Definitions.born(heir) }
    end

    class << self
      def install
        Unseen.before(Module, OfModules)
        Unseen.behind(Object.singleton_class, OfClasses)
        BareNames.module_eval do
          def singleton_method_added(name) = super.tap { Definitions.added_to_object(self, name) }
        end
      end

      def added(mod, name)
        return unless Ractor.main?

        live_class_of(mod)&.learn(name)
        Instance.learn(name) if Object.equal?(mod) || Kernel.equal?(mod)
        notice(mod) if name == :method_missing
        Native.current_scope&.review(name) if Native.top_level_name?(name)
      end

      def added_to_object(object, name)
        notice(Reflection.singleton_of(object)) if name == :method_missing && Ractor.main?
      end

      def mixed(mod, base)
        return unless Ractor.main?

        names = Reflection.instance_method_names(mod)
        live_class_of(base)&.learn(*names)
        Instance.learn(*names) if Object.equal?(base) || Kernel.equal?(base)
        notice(base)
        names.select! { Native.top_level_name?(it) }
        Native.current_scope&.review(*names) unless names.empty?
      end

      # A copy on a plain object would keep Marshal from dumping it.
      def extended_by(mod, base) = (mixed(mod, Reflection.singleton_of(base)) if Ractor.main? && Module === base)
      def born(heir) = ([heir, Reflection.singleton_of(heir)].each { notice(it) } if Ractor.main? && Class === heir)

      private

      def live_class_of(mod) = Array.equal?(mod) ? List : (Map if Hash.equal?(mod))
      def notice(mod) = (Native.current_scope&.answers_every_name(mod) if answers_every_name?(mod))

      def answers_every_name?(mod)
        return false unless Object > mod && !(Proxy > mod)

        !ASKING_TOP_LEVEL.include?(Reflection.instance_method_of(mod, :method_missing).owner)
      rescue NameError
        false # It has undefined `method_missing`.
      end
    end
  end
end
