# frozen_string_literal: true

module Koine
  # Offers a workspace's top-level methods to its other objects, which in plain Ruby would inherit them from Object.
  # A call goes through `method_missing`, which is slow, so the workspace's own classes get a private copy.
  class MethodCopies
    CALLS_BEFORE_COPYING = 8

    def initialize(scope)
      @scope = scope
      @calls = Hash.new(0)
      @copies = []
      @overridden = []
    end

    # The top-level method bound to `receiver`, or nil.
    def bind_top_level_method(receiver, name)
      method = top_level_method(name) or return
      copy(receiver, name) { it.define_method(name, method) } if frequent?(name)
      method.bind(receiver)
    end

    # For `method(:name)` and `respond_to?`, after which Ruby calls `method_missing` itself.
    def copy_top_level_method(receiver, name)
      method = top_level_method(name) or return false
      copy(receiver, name) { it.define_method(name, method) }
      true
    end

    def copy_foreign_function(receiver, name)
      return unless frequent?(name)

      copy(receiver, name) do |holder|
        Native.attach_scope(holder, @scope)
        Native.define_shortcut(holder, name)
      end
    end

    # `name` is also one of Kernel's functions, so it is never missing, and must be copied before it is asked for.
    def override(name) = @overridden |= [name]

    def renew
      recall
      return if @overridden.empty?

      heirs = @scope.declarations.modules.grep(Class).reject { it.frozen? || own?(it.superclass) }
      heirs.product(@overridden) do |heir, name|
        method = top_level_method(name)
        next unless method && Reflection.defines?(heir, name) && Object <= heir.instance_method(name).owner

        give(heir, name) { it.define_method(name, method) }
      end
    end

    def review(names) = (renew if !@copying && @copies.any? { |_, name, _| names.include?(name) })

    # Takes the copies back, before new definitions can make them wrong.
    def recall
      @calls.clear
      until @copies.empty?
        holder, name, copy = @copies.pop
        holder.remove_method(name) if holds?(holder, name, copy)
      end
    end

    private

    def top_level_method(name) = (@scope.top_level.instance_method(name) if Reflection.defines?(@scope.top_level, name))
    def own?(mod) = @scope.declarations.own_module?(mod)
    def frequent?(name) = (@calls[name] += 1) > CALLS_BEFORE_COPYING

    def holds?(holder, name, copy)
      !holder.frozen? && holder.private_method_defined?(name, false) && holder.instance_method(name) == copy
    end

    def copy(receiver, name, &)
      holder = holder_for(receiver)
      return if holder.nil? || holder.frozen? || Reflection.defines?(holder, name)

      give(holder, name, &)
    end

    def give(holder, name)
      @copying = true # A copy is a new method too.
      yield holder
      holder.__send__(:private, name)
      @copies << [holder, name, holder.instance_method(name)]
    ensure
      @copying = false
    end

    def holder_for(receiver)
      return receiver.singleton_class if Module === receiver && own?(receiver)
      return @scope.main_class if @scope.main.equal?(receiver)

      Reflection.class_of(receiver).then { it if own?(it) }
    end
  end
end
