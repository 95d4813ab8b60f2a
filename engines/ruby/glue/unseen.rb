# frozen_string_literal: true

module Koine
  # Marks the modules that the engine puts among other classes' ancestors, so that programs list what Ruby alone would.
  module Unseen
    module Listing
      def ancestors = super.grep_v(Unseen)
      def included_modules = super.grep_v(Unseen)
    end

    PLACED = Set.new.compare_by_identity

    def self.extended(mod) = PLACED << mod
    def self.before(base, *modules) = base.prepend(*modules.each { it.extend(self) })
    def self.behind(base, mod) = base.include(mod.extend(self))

    # Ruby cannot take a module out of a class's ancestors, so they are left there with no methods.
    def self.withdraw(except:, keeping:)
      (PLACED - except).each do |mod|
        mod.remove_method(*mod.instance_methods(false), *mod.private_instance_methods(false) - keeping)
      end
    end

    # Puts `functions` before Kernel's, both as private methods of every object and as `Kernel.name`.
    def self.before_kernel(functions)
      before(Kernel.singleton_class, functions)
      before(Kernel, functions.dup.tap { it.__send__(:private, *it.instance_methods) })
    end
  end
end
