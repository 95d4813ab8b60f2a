# frozen_string_literal: true

module Koine
  # Lets the collector have a workspace that has ended.
  module Dissolution
    VISIBILITY = %i[public protected private].to_h { [it, Module.instance_method(it)] }.freeze

    class << self
      # Whether `value` leads to another language's object, or to a cursor's thread.
      # `clean` gathers the objects that are known not to.
      def holds_proxy?(value, clean)
        seen = {}.compare_by_identity
        pending = [value]
        until pending.empty?
          case (object = pending.pop)
          when Proxy, ForeignClass, SharedPosition then return true
          when String, Numeric, Symbol, Module, nil then next
          end
          next if clean.key?(object) || seen.key?(object)

          pending.concat(Native.without_scalars(Reflection.parts_of(object)))
          seen[object] = true
        end
        clean.update(seen)
        false
      end

      # YJIT keeps each method that compiled code calls, and with it the method's workspace, until the method changes.
      def release_methods(scope)
        modules = scope.declarations.modules
        [scope.top_level, *modules, *modules.map(&:singleton_class)].each { touch_methods(it) unless it.frozen? }
      end

      private

      # A change of visibility counts as a change, and runs none of the script's hooks.
      def touch_methods(mod)
        VISIBILITY.each do |visibility, restore|
          names = mod.public_send(:"#{visibility}_instance_methods", false)
          next if names.empty?

          VISIBILITY[visibility == :public ? :protected : :public].bind_call(mod, *names)
          restore.bind_call(mod, *names)
        end
      end
    end
  end
end
